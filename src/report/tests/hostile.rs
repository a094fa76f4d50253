//! Outside text stays text. What is rendered is parsed again, as GitHub would parse it.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::*;
use crate::engine::audit::{ChangeKind, LostLines, PinChange, RewrittenLine};
use crate::engine::{BlamedCommit, Cause, CauseKind, NextStep, Notice, NoticeKind};
use crate::error::Error;
use crate::report::wording::is_disruptive;
use crate::report::{Detail, Note, Report, Text};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", "\n", "\n\n", "\r", "\t", "    ", "word", "é→", "|", "\\", "\\|", "`", "``", "```", "~~~",
    "@maintainer", "@org/team", "#12", "fixes #12", "upstream#3", "upstream/engine#3", "GH-", "gh-4", "4",
    "https://github.com/upstream/engine/pull/3", "www.example.com", "ww", "w.", "<img src=x>", "<!--",
    "</details>", "</summary>", "</code>", "</sub>", "&#64;", "&amp;", "[a](b)", "![a](b)", "[a]: b", "[^1]",
    "[ ]", "!", "*", "**", "_", "~~", "$", "$$", "# ", "> ", "- ", "+ ", "1. ", "2) ", "---", "===", "(", ")",
    "\"", "'", ":", ".", "/pinset repin", "\0", "\u{1b}[5m", "\u{1b}]8;;x\u{7}", "\u{9b}", "\u{85}",
    "\u{202e}", "\u{2066}", "\u{2028}", "\u{a0}",
];

fn hostile() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 1..8)
        .prop_map(|pieces| pieces.concat())
        // A cell with nothing to show takes its column away, which is no attack.
        .prop_filter("blank", |text| {
            !text.trim().is_empty() && !Text::new(text).plain().trim().is_empty()
        })
}

/// A report with every section, and `text` in each place that outside text can reach.
pub fn report_full_of(text: &str) -> Report {
    let owned = || text.to_owned();
    let odd_tag: TagName = text.parse().unwrap_or(tag_name(0));
    let mut broken = refused(1, &[]);
    broken.conflicts = vec![conflict(text, text, Decision::EditedBase); 2];
    broken.conflicts[1].hunks.clear();
    broken.reason = Some(owned());
    broken.cause = Some(Cause {
        kind: CauseKind::Base,
        pins: Vec::new(),
        as_group: false,
        commits: vec![BlamedCommit {
            sha: CommitId([7; 20]),
            subject: owned(),
            pr: Some(PrNumber(70)),
            own_squash: false,
            first_tag: Some(odd_tag.clone()),
            files: vec![owned()],
        }],
        follows: Vec::new(),
        untraced: vec![owned()],
        next_step: NextStep::Repin {
            onto: odd_tag.clone(),
        },
    });
    let mut additive = clean(3);
    additive.merge = Merge::Additive;
    additive.conflicts = vec![conflict(text, text, Decision::DistinctAdditions)];
    additive.notices.push(Notice {
        kind: NoticeKind::LostInRename,
        path: Some(owned()),
        message: owned(),
    });
    let finding = Finding {
        path: owned(),
        ..finding(text, 1)
    };
    let mut tag = tag(
        1,
        vec![broken, losing(2, text, &[text]), additive],
        vec![finding],
    );
    tag.tag = odd_tag.clone();

    let mut parts = parts(vec![tag], None);
    parts.about.target = Some(CommitId([8; 20]));
    parts.about.target_branch = Some(owned());
    parts.simulation.fallback = Some(crate::engine::Fallback::To(odd_tag.clone()));
    parts.not_covered = vec![owned()];
    let row = AuditRow {
        message: owned(),
        fix: owned(),
        ..audit_row("coverage", Level::Error, 1)
    };
    let accepted = AuditRow {
        accepted: Some(owned()),
        pin: None,
        path: Some(owned()),
        ..row.clone()
    };
    parts.audit.rows = vec![row, accepted];
    parts.changes.push(PinChange {
        pin: name(3),
        kinds: vec![ChangeKind::Repinned],
        before: None,
        after: None,
        files_joined: vec![owned(), owned()],
        files_left: vec![owned()],
        lost_lines: vec![LostLines {
            path: owned(),
            lines: vec![owned()],
        }],
        rewritten_lines: vec![RewrittenLine {
            path: owned(),
            old: owned(),
            new: owned(),
        }],
        repo: None,
        replaces: None,
        merged_upstream: None,
        merged_tag: Some(odd_tag),
        fast_forward: None,
        in_upstream: None,
    });
    let mut report = Report::assemble(parts);
    report.verify = Some(builds::verification(text));
    report.compare = vec![builds::comparison(text)];
    report
}

const RUN_URL: &str = "https://pinset.example/runs/0";

fn parser(markdown: &str) -> Parser<'_> {
    let github = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_MATH
        | Options::ENABLE_GFM;
    Parser::new_ext(markdown, github)
}

/// Checks that the Markdown holds nothing but pinset's own markup, and returns that markup.
pub fn skeleton(markdown: &str) -> Vec<String> {
    static LIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)@|#\d|\bgh-\d|://|www\.").unwrap());
    static HTML_CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"<code( class="name")?>[^<>]*</code>|&#3[49];"#).unwrap());
    static OWN_HTML: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(<details><summary>[^<>]*</summary>|</details>|</?sub>)\n?$").unwrap()
    });
    assert!(
        !markdown.contains(|c| c != '\n' && is_disruptive(c)),
        "{markdown:?}"
    );

    let (mut skeleton, mut prose, mut inert, mut open_folds) =
        (Vec::new(), String::new(), false, 0);
    for event in parser(markdown) {
        match &event {
            Event::Text(text) if !inert => {
                prose.push_str(text);
                continue;
            }
            Event::Text(_) | Event::Code(_) => {}
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = HTML_CODE.replace_all(html, " ");
                assert!(OWN_HTML.is_match(&html), "{html:?} in\n{markdown}");
                open_folds += html.matches("<details>").count();
                open_folds -= html.matches("</details>").count();
                prose.push_str(&html);
                skeleton.push("html".into());
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                let own =
                    dest_url.starts_with("https://redirect.github.com/") || **dest_url == *RUN_URL;
                assert!(own, "{dest_url} in\n{markdown}");
                inert = true;
            }
            Event::Start(Tag::CodeBlock(_)) => inert = true,
            Event::End(end) => {
                inert &= !matches!(end, TagEnd::Link | TagEnd::CodeBlock);
                skeleton.push(format!("{end:?}"));
            }
            Event::Start(_) => {}
            other => panic!("{other:?} in\n{markdown}"),
        }
        prose.push('\n');
    }
    assert_eq!(LIVE.find(&prose), None, "in\n{markdown}");
    assert_eq!(open_folds, 0, "in\n{markdown}");
    skeleton
}

fn html_tags(report: &Report) -> Vec<String> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>?").unwrap());
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^<td data-name="[^"]*">$"#).unwrap());
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^</?code( class="[a-z]+")?>$"#).unwrap());
    let view = report.view(Detail::PAGE);
    let parts = view.sections().flat_map(|section| &section.parts);
    let html: String = parts.map(|part| part.html().unwrap()).collect();
    let tags = TAG.find_iter(&html).map(|tag| tag.as_str().to_owned());
    // A cell repeats its column's name, which may be outside text, in an attribute.
    let name = |tag: String| NAME.replace(&tag, "<td>").into_owned();
    tags.filter(|tag| !CODE.is_match(tag)).map(name).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        // PROPTEST_CASES sets the size of a longer run.
        cases: 128,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn hostile_text_changes_no_markup(text in hostile()) {
        static TAME: LazyLock<(Vec<String>, Vec<String>)> = LazyLock::new(|| {
            let report = report_full_of("tame");
            (skeleton(&report.markdown(usize::MAX, Some(RUN_URL)).unwrap()), html_tags(&report))
        });
        let report = report_full_of(&text);
        let comment = report.markdown(usize::MAX, Some(RUN_URL)).unwrap();
        prop_assert!(skeleton(&comment) == TAME.0, "{comment}");
        prop_assert!(html_tags(&report) == TAME.1);

        let trouble = |text| skeleton(&Note::Trouble(&Error::trouble(text, text)).markdown().unwrap());
        prop_assert_eq!(trouble(text.as_str()), trouble("tame"));
    }

    #[test]
    fn hostile_text_cannot_drive_a_terminal(text in hostile()) {
        static OWN_COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[([012]|3[1236])m").unwrap());
        let report = report_full_of(&text);
        let shown = report.text(120).unwrap();
        prop_assert!(!OWN_COLOUR.replace_all(&shown, "").contains(|c| c != '\n' && is_disruptive(c)));
        for note in report.annotations() {
            prop_assert!(!(note.title + &note.message).contains(is_disruptive));
        }
    }

    #[test]
    fn escaped_text_reads_as_it_was_written(text in hostile()) {
        let read: String = parser(&Text::new(&text).markdown())
            .filter_map(|event| match event {
                Event::Text(text) | Event::Code(text) => Some(text.to_string()),
                _ => None,
            })
            .collect();
        let visible = |text: &str| text.replace(|c: char| c.is_whitespace() || is_disruptive(c) || "`\u{fffd}".contains(c), "");
        prop_assert_eq!(visible(&read), visible(&text));
    }
}
