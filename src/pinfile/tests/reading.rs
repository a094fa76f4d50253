use super::*;
use crate::model::MAX_FILE_BYTES;

fn with_entry(entry: &str) -> String {
    format!("{{\n  \"prs\": [\n    {entry}\n  ]\n}}\n")
}

#[test]
fn forms_that_the_nightly_takes_raise_nothing() {
    let url = url(1, 0);
    for text in [
        with_entry(&format!("\"{url}\"")),
        with_entry(&format!("\"{url}/\"")).replace('\n', "\r\n"),
        with_entry(&format!("\"{}\"", url.replace('/', "\\/"))).replace("  ", "\t"),
        with_entry(&format!(
            r#"{{"required": null, "note": 1, "url": "{url}"}}"#
        )),
        format!("{{\"_doc\": 1,\n\"_doc\": 2,\n\"prs\": [{{\"url\": \"{url}\"}}]}}"),
    ] {
        let set = read(&text).unwrap();
        assert_eq!(
            (words(&set.pins), set.pins[0].line),
            ("1".into(), 3),
            "{text}"
        );
        assert_eq!(set.form, [], "{text}");
    }
    assert_eq!(read(r#"{"prs": []}"#).unwrap().pins, []);
}

#[test]
fn a_pasted_url_is_read_and_gets_the_exact_text_to_write() {
    let (url, id) = (url(1, 0), commit(1, 0).to_string());
    for (pasted, why) in [
        (url.replace("commits", "changes"), "/commits/"),
        (url.replace("commits", "files"), "/commits/"),
        (format!("{url}?w=1"), "after the commit"),
        (format!("{url}#diff-1f2e"), "after the commit"),
        (url.replace(&id, &id.to_uppercase()), "upper-case"),
        (url.replace(&id, &id[..9]), "short"),
        (format!(" {url}\u{a0}"), "white space"),
        (url.replace("https://", "http://www."), "exact form"),
        (url.replace("https://", ""), "exact form"),
    ] {
        let set = read(with_entry(&format!("\"{pasted}\""))).unwrap();
        assert_eq!(words(&set.pins), "1", "{pasted}");
        assert_eq!(set.pins[0].commit, commit(1, 0));
        let [problem] = &set.form[..] else {
            panic!("{pasted}: {:?}", set.form)
        };
        assert!(problem.message.contains(why), "{problem:?}");
        assert_eq!(
            (problem.line, &*problem.fix),
            (3, &*format!("write \"{url}\""))
        );
    }
}

#[test]
fn an_editors_habits_are_read_and_noted() {
    let clean = with_entry(&format!("\"{}\"", url(1, 0)));
    let marked = format!("\u{feff}{clean}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    let cases: [(Vec<u8>, _, _); 7] = [
        (marked.clone().into(), 1, "byte-order mark"),
        (utf16(u16::to_le_bytes), 1, "UTF-16"),
        (utf16(u16::to_be_bytes), 1, "UTF-16"),
        (clean.replace("\"\n  ]", "\",\n  ]").into(), 3, "comma"),
        (clean.replace("]\n", "],\n").into(), 4, "comma"),
        (
            clean.replace("  ]", "  // \"old\"\n]").into(),
            4,
            "comments",
        ),
        (clean.replace("  ]", "\u{a0}]").into(), 4, "not strict JSON"),
    ];
    for (bytes, line, why) in cases {
        let set = read(bytes).unwrap();
        assert_eq!(words(&set.pins), "1");
        assert_eq!(set.form.len(), 1, "{why}");
        assert!(
            set.form[0].line == line && set.form[0].message.contains(why),
            "{:?}",
            set.form
        );
    }
}

#[test]
fn an_uncertain_entry_stops_at_its_place() {
    let (url, id) = (url(1, 0), commit(1, 0).to_string());
    let quoted = |url: String| format!("\"{url}\"");
    let object = |rest: &str| format!("{{{rest}, \"url\": \"{url}\"}}");
    for (entry, column, cause, fix) in [
        (
            quoted(url.replace(&format!("/commits/{id}"), "")),
            5,
            "no commit",
            "pinset add",
        ),
        (
            quoted(url.replace("pull/1/commits", "commit")),
            5,
            "not a pull request",
            "Commits tab",
        ),
        (
            quoted(url.replace("github.com", "github.com.example")),
            5,
            "not on github.com",
            "host",
        ),
        (
            quoted(url.replace(&id, "abcdef0")),
            5,
            "short id abcdef0",
            "40 digits",
        ),
        (
            quoted(url.replace(&id, "01")),
            5,
            "fewer than 7",
            "Commits tab",
        ),
        (quoted(format!("{url}0")), 5, "more than 40", "Commits tab"),
        (quoted(format!("{url}..{id}")), 5, "range", "Commits tab"),
        (
            quoted(format!("{url}?w=1,{url}")),
            5,
            "single URL",
            "Commits tab",
        ),
        (
            quoted(url.replace("acme", "..")),
            5,
            "repository",
            "Commits tab",
        ),
        (
            quoted(url.replace("/1/", "/0/")),
            5,
            "number",
            "Commits tab",
        ),
        (
            object(r#""required": "false""#),
            18,
            "true or false",
            "without quotation",
        ),
        (
            object(r#""requried": false"#),
            6,
            "unknown key",
            "\"required\"",
        ),
        (object(r#""url": """#), 17, "twice", "delete one"),
        ("{}".into(), 5, "no \"url\"", "write"),
        ("12".into(), 5, "not a number", "write"),
        (format!("'{url}'"), 5, "single-quoted", "double quotation"),
        (format!("“{url}”"), 5, "not valid JSON", "curly"),
        (
            format!("\"{url}\"\n\"{url}\""),
            7 + url.len() as u32,
            "comma",
            "add a comma",
        ),
    ] {
        assert_problem(
            &read(with_entry(&entry)).unwrap_err(),
            (3, column),
            cause,
            fix,
        );
    }
}

#[test]
fn a_file_that_is_no_set_says_why() {
    let cases: [(&[u8], _, _, _); 11] = [
        (b"```json\n{}\n```", (1, 1), "code fence", "backticks"),
        (br#"{"x": NaN}"#, (1, 7), "NaN", "or null"),
        (b"", (1, 1), "empty", "prs"),
        (b"[]", (1, 1), "not a list", "prs"),
        (b"{}", (1, 1), "no \"prs\"", "prs"),
        (br#"{"PRs": []}"#, (1, 2), "unknown key", "\"prs\""),
        (br#"{"prs": [], "prs": []}"#, (1, 13), "twice", "delete"),
        (b"{\"prs\": [\n", (1, 9), "unterminated", "]"),
        (
            b"{\"prs\": [\n<<<<<<< HEAD\n",
            (2, 1),
            "conflict markers",
            "finish the merge",
        ),
        (b"{\n\"_doc\": \"caf\xe9\"}", (2, 13), "not UTF-8", "UTF-8"),
        (b"{\0}\0", (1, 2), "UTF-16 without", "UTF-8"),
    ];
    for (bytes, at, cause, fix) in cases {
        assert_problem(&read(bytes).unwrap_err(), at, cause, fix);
    }
}

#[test]
fn limits_hold_at_their_edges() {
    let many = |count| with_entry(&vec![format!("\"{}\"", url(1, 0)); count].join(",\n"));
    assert_eq!(read(many(500)).unwrap().pins.len(), 500);
    assert_problem(
        &read(many(501)).unwrap_err(),
        (503, 1),
        "limit is 500",
        "drop",
    );

    let padded = |size: usize| format!(r#"{{"prs": []}}{}"#, " ".repeat(size - 11));
    assert!(read(padded(MAX_FILE_BYTES)).is_ok());
    assert_problem(
        &read(padded(MAX_FILE_BYTES + 1)).unwrap_err(),
        (1, 1),
        "1 MiB",
        "shorten",
    );

    let nested = |n| format!(r#"{{"prs": [], "x": {}{}}}"#, "[".repeat(n), "]".repeat(n));
    assert!(read(nested(63)).is_ok());
    for depth in [64, 400_000] {
        assert!(read(nested(depth)).unwrap_err().cause.contains("nested"));
    }
}

#[test]
fn another_host_is_read_only_when_it_is_the_configured_one() {
    let text = text_of(&pins("1")).replace(HOST, "git.example:8443");
    let file = PinFile::parse("p", text.as_bytes(), "git.example:8443").unwrap();
    assert_eq!(file.resolve(|_| None).unwrap().form, []);
    assert!(read(text).is_err());
}

#[test]
fn a_manifest_gives_features_probes_and_reasons() {
    let text = r#"{"schema": 1, "features": {
        "fast": {"owner": "acme#1", "checks": [{"kind": "op", "op": "ADD", "size": 4, "x": null}]},
        "old": {"owner": null, "checks": []}},
      "unchecked": {"acme#2": "needs a GPU",}}"#;
    let manifest = Manifest::parse("m", text.as_bytes()).unwrap();
    let fast = &manifest.features["fast"];
    assert_eq!((fast.owner.clone(), fast.line), ("ACME#1".parse().ok(), 2));
    assert_eq!(
        format!("{:?}", fast.checks[0].values),
        r#"{"op": "ADD", "size": "4"}"#
    );
    assert_eq!(manifest.features["old"].owner, None);
    assert_eq!(
        (&*manifest.unchecked[0].reason, manifest.unchecked[0].line),
        ("needs a GPU", 4)
    );
    assert_eq!(manifest.form.len(), 1);

    for (from, to, line, cause) in [
        ("\"old\"", "\"fast\"", 3, "twice"),
        ("acme#1", "acme/engine#1", 2, "not a pin's name"),
        ("acme#2", "#2", 4, "not a pin's name"),
        ("\"kind\"", "\"type\"", 2, "no \"kind\""),
        ("\"checks\": []", "\"check\": []", 3, "unknown key"),
        ("\"needs a GPU\"", "true", 4, "must be a string"),
    ] {
        let problem = Manifest::parse("m", text.replace(from, to).as_bytes()).unwrap_err();
        assert!(
            problem.line == line && problem.cause.contains(cause),
            "{problem:?}"
        );
    }
}
