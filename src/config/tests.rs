use std::time::Duration;

use super::*;
use crate::model::assert_problem;

fn resolve(text: &str, repo: &str) -> Result<Config, FileProblem> {
    Config::resolve(Some(("pinset.toml", text.as_bytes())), None, Some(repo))
}

#[test]
fn the_defaults_know_no_project() {
    let config = Config::resolve(None, None, Some("engine")).unwrap();
    assert_eq!(
        (config.preset, config.base.repo, config.set),
        (None, None, None)
    );
    assert_eq!(config.checks, CheckRules::default());
    let pattern = regex::Regex::new(&config.base.tag_pattern).unwrap();
    for tag in ["v1.2.3", "1.2", "b1234", "curl-8_5_0"] {
        assert!(pattern.is_match(tag), "{tag}");
    }
    for tag in ["v1.2.3-rc1", "nightly", "b1234-mix-0a1b2c3"] {
        assert!(!pattern.is_match(tag), "{tag}");
    }
}

#[test]
fn the_file_overrides_its_preset_key_by_key() {
    let text =
        "scripts = []\n[base]\nmin_age = '1h 30m'\n[probe.arch]\ncommand = ['x']\ncount = '(\\d+)'";
    let config = resolve(text, "Llama.cpp").unwrap();
    assert_eq!(config.preset.as_deref(), Some("llama.cpp"));
    assert_eq!(config.base.min_age, Duration::from_secs(5400));
    assert_eq!(config.base.tag_pattern, r"^b\d+$");
    assert!(config.scripts.is_empty() && config.set.is_none());
    assert!(
        config
            .gate
            .iter()
            .all(|gate| gate.compiles() && gate.optional)
    );
    assert_eq!(config.probe["arch"].rows, None);
    assert!(config.probe.contains_key("mtmd"));
}

#[test]
fn a_preset_is_chosen_by_the_flag_then_the_file_then_the_name() {
    let preset = |text: &str, flag, repo| {
        let config = Config::resolve(Some(("c", text.as_bytes())), flag, Some(repo));
        config.unwrap().preset.is_some()
    };
    assert!(preset("preset = 'llama.cpp'", None, "engine"));
    assert!(!preset("preset = 'none'", None, "llama.cpp"));
    assert!(preset("preset = 'none'", Some("llama.cpp"), "engine"));
    assert!(Config::resolve(None, Some("llama"), None).is_err());
}

#[test]
fn it_reaches_another_process_unchanged() {
    let config = resolve("[repin]\nowners = ['acme']", "llama.cpp").unwrap();
    let sent = serde_json::to_string(&config).unwrap();
    let received: Config = serde_json::from_str(&sent).unwrap();
    assert_eq!(format!("{received:?}"), format!("{config:?}"));
}

#[test]
fn windows_spellings_mean_the_same() {
    let text = "\u{feff}set = '.\\ci\\pr-set.json'\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let config = Config::resolve(Some(("c", bytes)), None, None).unwrap();
        assert_eq!(config.set.as_deref(), Some("ci/pr-set.json"));
    }
}

#[test]
fn every_fault_has_a_place_a_cause_and_a_fix() {
    let gate = "[[gate]]\nname = 'cpu'\n[[gate.step]]\nname = 'unit'\nrun = 'make'\n";
    let cases = [
        (
            "[base]\rmax_tags = 3",
            (1, 8),
            "not valid TOML",
            "line endings",
        ),
        (
            "[base]\nsource = ''",
            (2, 10),
            "unknown value",
            "one of releases",
        ),
        (
            "\nenabeld = true",
            (2, 1),
            "unknown key `enabeld`",
            "mean `enabled`",
        ),
        (
            "[base]\nmin-age = '1h'",
            (2, 1),
            "unknown key",
            "mean `min_age`",
        ),
        ("[polcy]", (1, 2), "unknown key", "mean `policy`"),
        (
            "[checks.enum-count]",
            (1, 9),
            "unknown key",
            "mean `enum_count`",
        ),
        ("min_age = '1h'", (1, 1), "unknown key", "under [base]"),
        (
            &format!("{gate}cuont = 'x'"),
            (6, 1),
            "unknown key",
            "mean `count`",
        ),
        (&format!("{gate}count = '('"), (6, 9), "", ""),
        (
            "[base]\nsource = 'Tag'",
            (2, 10),
            "unknown value",
            "mean `tags`",
        ),
        ("[base]\nmin_age = 6", (2, 11), "length of time", "\"6h\""),
        ("[base]\nmin_age = '6'", (2, 11), "length of time", "\"6h\""),
        ("[base]\nmin_age = '99999y'", (2, 11), "ten years", "\"6h\""),
        ("[base]\nmax_tags = 0", (2, 12), "cannot be 0", "from 2"),
        (
            "[base]\ntag_pattern = '(b'",
            (2, 15),
            "unclosed group",
            "regex",
        ),
        (
            "[base]\ntag_pattern = \"^b\\d+\"",
            (2, 19),
            "escape",
            "single quotation",
        ),
        (
            "[base]\nrepo = 'https://x/a/b'",
            (2, 8),
            "not a repository",
            "OWNER/REPO",
        ),
        (
            "[base]\nbranch = 'main'",
            (2, 10),
            "no effect",
            "source = \"branch\"",
        ),
        ("enabled = 'true'", (1, 11), "invalid type", "true or false"),
        (
            "set = '../pr-set.json'",
            (1, 7),
            "inside the repository",
            "from the root",
        ),
        ("preset = 'llama'", (1, 10), "no preset", "llama.cpp"),
        (
            "[checks.enum_count]\npaths = ['[a']",
            (2, 9),
            "glob",
            "src/**",
        ),
        (
            "[contract]\nskip_endings = ['']",
            (2, 16),
            "empty",
            "remove",
        ),
        (
            "[repin]\nbranch = 'a..b'",
            (2, 10),
            "cannot be a branch",
            "git branch",
        ),
        (
            "[repin]\nowners = ['@acme']",
            (2, 10),
            "not a user",
            "without @",
        ),
        (
            "[[accept]]\nrule = 'closed'",
            (1, 1),
            "no `pin`",
            "add `pin`",
        ),
        (
            "enabled = true\nenabled = true",
            (2, 1),
            "duplicate",
            "keep one",
        ),
    ];
    for (text, at, cause, fix) in cases {
        for repo in ["engine", "llama.cpp"] {
            assert_problem(&resolve(text, repo).unwrap_err(), at, cause, fix);
        }
    }
}
