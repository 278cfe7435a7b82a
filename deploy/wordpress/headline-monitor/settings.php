<?php
/**
 * The plugin's three settings, and their page.
 */

namespace HeadlineMonitor;

defined( 'ABSPATH' ) || exit;

const FIELDS = array(
	'url'    => array( 'Address', 'url', 'Where this server reaches the monitor, such as http://127.0.0.1:8470.' ),
	'secret' => array( 'Signing secret', 'password', "The monitor's signing_secret. Left empty, it stays as it is." ),
	'prefix' => array( 'Id prefix', 'text', 'Only for a second site that sends to the same monitor, so that its post ids stay apart.' ),
);

/** A constant in wp-config.php, such as HEADLINE_MONITOR_URL, wins over the page. */
function setting( string $name ): string {
	$constant = 'HEADLINE_MONITOR_' . strtoupper( $name );
	$default  = 'prefix' === $name && ! is_main_site() ? get_current_blog_id() . '-' : '';
	return (string) ( defined( $constant ) ? constant( $constant ) : ( get_option( "headline_monitor_$name" ) ?: $default ) );
}

function settings_page(): void {
	echo '<div class="wrap"><h1>Headline Monitor</h1>';
	if ( setting( 'url' ) ) {
		$story   = array(
			'headline' => 'Test',
			'body'     => 'This is a test.',
		);
		$answer  = send( '/v1/check', array( 'old' => $story, 'new' => $story ), CHECK_SECONDS );
		$problem = is_wp_error( $answer ) ? $answer->get_error_message() : '';
		printf( '<div class="notice notice-%s"><p>%s</p></div>', $problem ? 'error' : 'success', esc_html( $problem ?: 'The monitor answers.' ) );
	}
	if ( get_option( 'headline_monitor_error' ) ) {
		printf( '<div class="notice notice-warning"><p>The last save was not delivered. %s</p></div>', esc_html( get_option( 'headline_monitor_error' ) ) );
	}
	echo '<form method="post" action="options.php"><table class="form-table" role="presentation">';
	settings_fields( 'headline_monitor' );
	foreach ( FIELDS as $name => list( $label, $type, $help ) ) {
		printf(
			'<tr><th><label for="%1$s">%2$s</label></th><td><input id="%1$s" name="%1$s" type="%3$s" value="%4$s" class="regular-text" autocomplete="off"><p class="description">%5$s</p></td></tr>',
			esc_attr( "headline_monitor_$name" ),
			esc_html( $label ),
			esc_attr( $type ),
			esc_attr( 'secret' === $name ? '' : setting( $name ) ),
			esc_html( $help )
		);
	}
	echo '</table>';
	submit_button();
	echo '</form></div>';
}

add_action( 'admin_menu', fn () => add_options_page( 'Headline Monitor', 'Headline Monitor', 'manage_options', 'headline-monitor', __NAMESPACE__ . '\settings_page' ) );

add_action(
	'admin_init',
	function () {
		register_setting( 'headline_monitor', 'headline_monitor_url', array( 'sanitize_callback' => 'esc_url_raw' ) );
		register_setting( 'headline_monitor', 'headline_monitor_prefix', array( 'sanitize_callback' => 'sanitize_key' ) );
		register_setting( 'headline_monitor', 'headline_monitor_secret', array( 'sanitize_callback' => fn ( $secret ) => trim( $secret ) ?: get_option( 'headline_monitor_secret' ) ) );
	}
);
