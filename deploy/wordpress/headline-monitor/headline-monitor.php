<?php
/**
 * Plugin Name: Headline Monitor
 * Description: Sends each save to your Headline Monitor, and warns in the block editor when a headline no longer fits its story.
 * Version: 0.1.0
 * Requires at least: 6.1
 * Requires PHP: 7.4
 */

namespace HeadlineMonitor;

defined( 'ABSPATH' ) || exit;

require __DIR__ . '/settings.php';

const PUSH_SECONDS  = 3;
const CHECK_SECONDS = 20;
const PUSH_TRIES    = 5;

function watched_types(): array {
	return apply_filters( 'headline_monitor_post_types', array( 'post' ) );
}

/** Posts signed JSON to the monitor. Returns its answer, or a WP_Error. */
function send( string $route, array $message, int $seconds ) {
	if ( ! setting( 'url' ) ) {
		return new \WP_Error( 'headline_monitor', 'The monitor has no address yet.', array( 'status' => 503 ) );
	}
	$body     = wp_json_encode( $message );
	$time     = sprintf( '%.0f', microtime( true ) * 1000 );
	$response = wp_remote_post(
		untrailingslashit( setting( 'url' ) ) . $route,
		array(
			'body'        => $body,
			'timeout'     => $seconds,
			'redirection' => 0,
			'headers'     => array(
				'Content-Type'         => 'application/json',
				'X-Headline-Signature' => 'sha256=' . hash_hmac( 'sha256', $body . $time, setting( 'secret' ) ) . ", t=$time",
			),
		)
	);
	if ( is_wp_error( $response ) ) {
		return new \WP_Error( 'headline_monitor', 'The monitor did not answer.', array( 'status' => 503 ) );
	}
	$answer = json_decode( wp_remote_retrieve_body( $response ), true );
	$status = wp_remote_retrieve_response_code( $response );
	if ( $status >= 300 || ! is_array( $answer ) ) {
		$cause = $answer['detail'] ?? $answer['rejected'][0]['cause'] ?? "HTTP $status";
		return new \WP_Error( 'headline_monitor', "The monitor answered: $cause", array( 'status' => 502 ) );
	}
	return $answer;
}

/** Sends the post as the REST API shows it to the public, so that a push and a poll read the same. */
function push( int $id, int $tries = 1 ): void {
	$post = get_post( $id );
	if ( $post && 'publish' === $post->post_status && ! $post->post_password ) {
		$response = rest_do_request( rest_get_route_for_post( $post ) );
		if ( $response->is_error() ) {
			return;
		}
		$story       = rest_get_server()->response_to_data( $response, array( 'author', 'wp:term' ) );
		$story['id'] = setting( 'prefix' ) . $id;
	} else {
		$story = array(
			'article_id' => setting( 'prefix' ) . $id,
			'status'     => 'withdrawn',
		);
	}
	$answer = send( '/v1/revisions' . ( isset( $story['id'] ) ? '?format=wordpress' : '' ), $story, PUSH_SECONDS );
	update_option( 'headline_monitor_error', is_wp_error( $answer ) ? $answer->get_error_message() : '', false );
	if ( is_wp_error( $answer ) && $tries < PUSH_TRIES ) {
		wp_schedule_single_event( time() + MINUTE_IN_SECONDS * $tries ** 2, 'headline_monitor_push', array( $id, $tries + 1 ) );
	}
}
add_action( 'headline_monitor_push', __NAMESPACE__ . '\push', 10, 2 );

/** The push comes after the save is done and, where PHP can, after the editor has had its answer. */
function push_at_the_end( \WP_Post $post, bool $is_or_was_public ): void {
	static $waiting = array();
	if ( ! $is_or_was_public || ! setting( 'url' ) || isset( $waiting[ $post->ID ] ) || ! in_array( $post->post_type, watched_types(), true ) ) {
		return;
	}
	$waiting[ $post->ID ] = true;
	add_action(
		'shutdown',
		function () use ( $post ) {
			if ( function_exists( 'fastcgi_finish_request' ) ) {
				fastcgi_finish_request();
			}
			push( $post->ID );
		},
		PHP_INT_MAX
	);
}
add_action( 'transition_post_status', fn ( $now, $was, $post ) => push_at_the_end( $post, in_array( 'publish', array( $now, $was ), true ) ), 10, 3 );
add_action( 'before_delete_post', fn ( $id, $post ) => push_at_the_end( $post, 'publish' === $post->post_status ), 10, 2 );

/** The first of these fields that holds a plain title, and not a template. */
function other_title( int $id, string ...$fields ): ?string {
	foreach ( $fields as $field ) {
		$title = get_post_meta( $id, $field, true );
		if ( is_string( $title ) && $title && ! preg_match( '/%\w+%/', $title ) ) {
			return $title;
		}
	}
	return null;
}

/** The browser cannot ask the monitor itself: it is another site, and the secret must stay here. */
function check( \WP_REST_Request $request ) {
	$saved = get_post( $request['id'] );
	$pair  = array(
		'new' => array(
			'headline' => $request['title'],
			'body'     => strip_shortcodes( $request['content'] ),
		),
	);
	if ( 'publish' === $saved->post_status && $saved->post_content !== $request['content'] && $saved->post_title ) {
		$pair['old'] = array(
			'headline' => $saved->post_title,
			'body'     => strip_shortcodes( $saved->post_content ),
		);
	}
	return send( '/v1/check', $pair, CHECK_SECONDS );
}

add_action(
	'rest_api_init',
	function () {
		register_rest_field(
			watched_types(),
			'headline_monitor',
			array(
				'get_callback' => fn ( $post ) => array(
					'edit_url' => admin_url( "post.php?post={$post['id']}&action=edit" ),
					'seo'      => other_title( $post['id'], '_yoast_wpseo_title', 'rank_math_title' ),
					'social'   => other_title( $post['id'], '_yoast_wpseo_opengraph-title', 'rank_math_facebook_title' ),
				),
			)
		);
		$text = array(
			'type'     => 'string',
			'required' => true,
		);
		register_rest_route(
			'headline-monitor/v1',
			'/check/(?P<id>\d+)',
			array(
				'methods'             => 'POST',
				'callback'            => __NAMESPACE__ . '\check',
				'permission_callback' => fn ( $request ) => get_post( $request['id'] ) && current_user_can( 'edit_post', $request['id'] ),
				'args'                => array(
					'title'   => $text,
					'content' => $text,
				),
			)
		);
	}
);

add_action(
	'enqueue_block_editor_assets',
	function () {
		if ( setting( 'url' ) && in_array( get_post_type(), watched_types(), true ) ) {
			$needs = array( 'wp-api-fetch', 'wp-components', 'wp-data', 'wp-edit-post', 'wp-element', 'wp-notices', 'wp-plugins' );
			wp_enqueue_script( 'headline-monitor', plugins_url( 'editor.js', __FILE__ ), $needs, filemtime( __DIR__ . '/editor.js' ), true );
		}
	}
);
