// Shows the monitor's verdict in the block editor. It never locks saving, so the monitor cannot hold up a story.

(({ apiFetch, components, data, editor, editPost, element, plugins }) => {
  const { createElement: h, Fragment, useEffect, useState } = element;
  const { PluginDocumentSettingPanel, PluginPrePublishPanel } = editor?.PluginPrePublishPanel ? editor : editPost;
  const NOTICE = "headline-monitor";
  const PAUSE_MS = 2000;

  const setHeadline = (title) => data.dispatch("core/editor").editPost({ title });

  // Asks once the writer has paused. An answer about older text is dropped.
  function useAnswer() {
    const { id, title, blocks } = data.useSelect((select) => ({
      id: select("core/editor").getCurrentPostId(),
      title: select("core/editor").getEditedPostAttribute("title"),
      blocks: select("core/editor").getEditorBlocks(),
    }));
    const [answer, setAnswer] = useState({});
    useEffect(() => {
      let isCurrent = true;
      const keep = (found) => isCurrent && setAnswer({ title, ...found });
      const timer = setTimeout(() => {
        const content = data.select("core/editor").getEditedPostContent();
        if (!id || !title || !content) return keep({ problem: "There is no headline or no story yet." });
        apiFetch({ path: `/headline-monitor/v1/check/${id}`, method: "POST", data: { title, content } }).then(
          (decision) => keep({ decision }),
          (error) => keep({ problem: `The headline could not be checked. ${error.message}` }),
        );
      }, PAUSE_MS);
      return () => ((isCurrent = false), clearTimeout(timer));
    }, [id, title, blocks]);
    return answer.title === title ? answer : {};
  }

  function Verdict({ decision, problem }) {
    if (!decision) return h("p", null, problem ?? "Checking…");
    if (decision.outcome !== "stale") return h("p", null, "Nothing in the story contradicts the headline.");
    const { reason, proposed_headline: proposed } = decision.proposal;
    return h(Fragment, null,
      h("p", null, reason),
      proposed && h("p", null, h("strong", null, proposed)),
      proposed && h(components.Button, { variant: "secondary", onClick: () => setHeadline(proposed) }, "Use this headline"));
  }

  function Panels() {
    const answer = useAnswer();
    const proposal = answer.decision?.outcome === "stale" ? answer.decision.proposal : null;
    // An update has no step before it is published, so the warning also stands above the story.
    useEffect(() => {
      const notices = data.dispatch("core/notices");
      if (!proposal) return void notices.removeNotice(NOTICE);
      const { reason, proposed_headline: proposed } = proposal;
      const actions = proposed ? [{ label: `Use “${proposed}”`, onClick: () => setHeadline(proposed) }] : [];
      notices.createWarningNotice(reason, { id: NOTICE, actions });
    }, [proposal?.reason, proposal?.proposed_headline]);
    const title = proposal ? `The headline is ${proposal.kind}` : "Headline check";
    return h(Fragment, null,
      h(PluginDocumentSettingPanel, { name: "verdict", title }, h(Verdict, answer)),
      h(PluginPrePublishPanel, { title, initialOpen: true }, h(Verdict, answer)));
  }

  plugins.registerPlugin("headline-monitor", { render: Panels, icon: null });
})(window.wp);
