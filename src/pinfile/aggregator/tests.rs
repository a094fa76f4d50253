use proptest::prelude::*;

use super::*;
use crate::model::assert_problem;
use crate::pinfile::Format;

const FILE: &str = "\
# Déploiement — 部署
./web:
  defaults: {depth: $DEPTH}
  remotes: {up: https://github.com/vendor/web.git, us: \"git@github.com:acme/web.git\"}
  merges:
    - up $VERSION                       # the base
    - up refs/pull/306/head # é
    # The print button
    - 'us 16.0-print-button'
    - {remote: up, ref: refs/pull/834/head, depth: 100}
    -
      remote: us
      ref: 16.0
    # Last
  target: up $VERSION
  shell_command_after: [git am $$(ls $$PATCHES)]
tools:
  remotes:
    up: https://$TOKEN@github.com/vendor/tools
  merges: [up ${VERSION}, up pull/7/head, up v1]
  shell_command_after:
";
const WEB: &str = "vendor:16.0 vendor#306 acme:16.0-print-button vendor#834 acme:16.0";
const TOOLS: &str = "vendor:16.0 vendor#7 vendor:v1";

fn read(bytes: impl AsRef<[u8]>) -> Result<ListFile, FileProblem> {
    let values = [("VERSION", "16.0"), ("DEPTH", "50")];
    let variables =
        Variables::default().or(values.map(|(name, value)| (name.into(), value.into())));
    ListFile::parse("repos.yaml", bytes.as_ref(), "github.com", &variables)
}

/// Each list's entries, or its problem.
fn names(file: &ListFile) -> Vec<String> {
    let names = |list: &List| match &list.content {
        Ok(content) => {
            Vec::from_iter(content.entries().map(|entry| entry.name().to_string())).join(" ")
        }
        Err(problem) => problem.cause.clone(),
    };
    file.lists.iter().map(names).collect()
}

fn content(file: &ListFile, list: &str) -> Content {
    list_in(file, list).unwrap().content.clone().unwrap()
}

fn text(file: &ListFile) -> String {
    String::from_utf8(file.bytes()).unwrap()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<_> = format!("\u{feff}{FILE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        FILE.into(),
        FILE.replace('\n', "\r\n"),
        format!("\u{feff}{FILE}"),
        FILE.trim_end().into(),
        FILE.replace('\n', "  \n"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let file = read(&bytes).unwrap();
        assert_eq!(names(&file), [WEB, TOOLS]);
        let web = content(&file, "web");
        assert_eq!(
            Vec::from_iter(web.entries().map(|entry| entry.line)),
            [6, 7, 9, 10, 12]
        );
        assert_eq!(
            (web.base.shallow, web.form),
            (Some(Shallow::Depth(50)), vec![])
        );
        assert_eq!(web.commands[0].text, "git am $$(ls $$PATCHES)");
        assert_eq!(file.bytes(), bytes);
    }
    assert_eq!(
        Vec::from_iter(read(FILE).unwrap().variables()),
        ["DEPTH", "VERSION"]
    );
    assert!(read("---\n# Nothing yet\n").unwrap().lists.is_empty());
}

const ANCHORED: &str = "\
a: &a
  remotes: &remotes {up: https://github.com/vendor/web}
  merges: &merges
    - up 16.0
    - &fix up fix
b:
  <<: *a
c:
  merges: [up 17.0, *fix]
  <<: *a
d:
  src: https://github.com/vendor/tools 14.0
";

#[test]
fn anchors_merge_keys_and_the_short_form_are_read() {
    let expected = [
        "vendor:16.0 vendor:fix",
        "vendor:16.0 vendor:fix",
        "vendor:17.0 vendor:fix",
        "vendor:14.0",
    ];
    assert_eq!(names(&read(ANCHORED).unwrap()), expected);
}

#[test]
fn a_problem_with_one_list_leaves_the_others_readable() {
    for (old, new, at, cause, fix) in [
        (
            "- up $VERSION ",
            "- up $NOPE$NOR ",
            (6, 7),
            "$NOPE, $NOR are not set",
            "[lists.variables]",
        ),
        (
            "- up $VERSION ",
            "- up ${V:-1} ",
            (6, 7),
            "cannot expand",
            "no default",
        ),
        (
            "- up refs/pull/306",
            "- oca refs/pull/306",
            (7, 7),
            "\"oca\" is not under",
            "add its URL",
        ),
        (
            "up refs/pull/306/head",
            "up",
            (7, 7),
            "not a remote and a ref",
            "REMOTE REF",
        ),
        (
            "refs/pull/306/head",
            "--upload-pack=x",
            (7, 7),
            "cannot be a ref",
            "branch",
        ),
        (
            "refs/pull/306/head",
            ":refs/heads/b",
            (7, 7),
            "cannot be a ref",
            "branch",
        ),
        (
            "refs/pull/306/head",
            "refs/heads/*",
            (7, 7),
            "cannot be a ref",
            "branch",
        ),
        (
            "      ref: 16.0\n",
            "",
            (12, 7),
            "lacks `remote` or `ref`",
            "REMOTE REF",
        ),
        (
            "https://github.com/vendor/web.git",
            "ext::sh",
            (4, 17),
            "not a repository's URL",
            "https://",
        ),
        (
            "  merges:\n    -",
            "  merge:\n    -",
            (2, 1),
            "has no `merges`",
            "the first merge",
        ),
    ] {
        let file = read(FILE.replacen(old, new, 1)).unwrap();
        assert_problem(file.lists[0].content.as_ref().unwrap_err(), at, cause, fix);
        assert_eq!(names(&file)[1], TOOLS);
    }
}

#[test]
fn what_git_aggregator_would_misread_is_a_fault_of_form() {
    for (old, new, line, message) in [
        ("ref: 16.0", "ref: 16.10", 13, "unquoted 16.10"),
        (
            "up refs/pull/306",
            "up  refs/pull/306",
            7,
            "one plain space",
        ),
        ("target: up", "target: oca", 15, "\"oca\" is not under"),
        ("    # Last", "    -", 14, "an entry is empty"),
    ] {
        let form = content(&read(FILE.replace(old, new)).unwrap(), "web").form;
        assert!(
            matches!(&form[..], [it] if it.line == line && it.message.contains(message)),
            "{form:?}"
        );
    }
    assert_eq!(
        content(
            &read(FILE.replace("ref: 16.0", "ref: '16.10'")).unwrap(),
            "web"
        )
        .form,
        []
    );
}

#[test]
fn a_url_is_a_name_on_the_host_or_a_plain_address_elsewhere() {
    let parse = |url| Location::parse(url, "github.com");
    for url in [
        "https://github.com/OCA/web",
        "https://www.GitHub.com/oca/web.git/",
        "git@github.com:oca/web.git",
        "ssh://git@ssh.github.com:443/oca/web.git",
    ] {
        assert_eq!(parse(url).unwrap().key(), "oca/web");
    }
    for url in [
        "https://github.com.example/oca/web",
        "https://github.com@example.org/oca/web",
        "git@example.org:group/oca/web.git",
        "/srv/oca/web",
    ] {
        let location = parse(url).unwrap();
        assert_eq!(
            (location.repo.to_string(), location.key()),
            ("oca/web".into(), url.into())
        );
    }
    for url in [
        "-oX",
        "ext::sh",
        "fd://1/a/b",
        "ssh://-oX/a/b",
        "-x@h:a/b",
        "h:-x",
        "../web",
        "https://github.com/oca",
    ] {
        assert_eq!(parse(url), None, "{url}");
    }
}

#[test]
fn size_and_aliases_have_limits() {
    let mut laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    let mut chain = "a0: &a0 [x]\n".to_owned();
    for level in 1..40 {
        let alias = format!("*a{}, ", level - 1);
        laughs += &format!("a{level}: &a{level} [{}]\n", alias.repeat(8));
        chain += &format!("a{level}: &a{level} [{alias}]\n");
    }
    let lists: String = (0..301).map(|list| format!("l{list}:\n")).collect();
    for (text, cause) in [
        (laughs, "larger than 4 MiB"),
        (chain, "32 levels"),
        ("- ".repeat(5000), "32 levels"),
        (lists, "more than 300 lists"),
        ("#".repeat((1 << 20) + 1), "larger than 1 MiB"),
        ("a: &a [*a]".into(), "inside what it stands for"),
        ("a: 1\n---\nb: 2\n".into(), "second YAML document"),
        ("a:\n  b: [\n".into(), "not valid YAML"),
    ] {
        let problem = read(text).unwrap_err();
        assert!(problem.cause.contains(cause), "{problem:?}");
    }
}

#[test]
fn a_drop_takes_only_the_entrys_own_text() {
    for line_end in ["\n", "\r\n"] {
        for (list, index, gone) in [
            ("./web", 0, "    - up refs/pull/306/head # é\n"),
            (
                "./web",
                1,
                "    # The print button\n    - 'us 16.0-print-button'\n",
            ),
            (
                "./web",
                2,
                "    - {remote: up, ref: refs/pull/834/head, depth: 100}\n",
            ),
            ("./web", 3, "    -\n      remote: us\n      ref: 16.0\n"),
            ("tools", 0, ", up pull/7/head"),
            ("tools", 1, ", up v1"),
        ] {
            let mut file = read(FILE.replace('\n', line_end)).unwrap();
            file.drop_entry(list, &content(&file, list).merges[index])
                .unwrap();
            assert_eq!(text(&file), FILE.replace(gone, "").replace('\n', line_end));
        }
    }
}

#[test]
fn an_entry_that_is_fixed_at_a_commit_keeps_its_name() {
    let [first, second] = [0xab, 0xcd].map(|byte| CommitId([byte; 20]));
    for (index, old, new) in [
        (
            0,
            "refs/pull/306/head # é",
            "ID # é # pinset: refs/pull/306/head",
        ),
        (1, "16.0-print-button'", "ID' # pinset: 16.0-print-button"),
        (
            2,
            "refs/pull/834/head, depth: 100}",
            "ID, depth: 100} # pinset: refs/pull/834/head",
        ),
        (3, "ref: 16.0", "ref: ID # pinset: 16.0"),
    ] {
        let mut file = read(FILE).unwrap();
        for commit in [first, second] {
            file.fix_entry("./web", &content(&file, "web").merges[index], commit)
                .unwrap();
            assert_eq!(
                text(&file),
                FILE.replace(old, &new.replace("ID", &commit.to_string()))
            );
            assert_eq!(names(&file), [WEB, TOOLS]);
        }
    }
}

#[test]
fn an_edit_that_would_reach_another_list_is_refused() {
    let mut file = read(ANCHORED).unwrap();
    for list in ["a", "b"] {
        let entry = content(&file, list).merges.remove(0);
        let error = file.drop_entry(list, &entry).unwrap_err();
        assert_eq!(error.hint, format!("remove `up fix` from {list}"));
        let error = file
            .fix_entry(list, &entry, CommitId([0xab; 20]))
            .unwrap_err();
        assert!(error.hint.contains("write `- up ababab"), "{error:?}");
    }
    assert_eq!(text(&file), ANCHORED);
    file.drop_entry("c", &content(&file, "c").merges[0])
        .unwrap();
    assert_eq!(text(&file), ANCHORED.replace(", *fix", ""));
}

#[test]
fn a_file_is_known_by_its_name_or_its_content() {
    let of = |path, text: &str| Format::of(path, text.as_bytes());
    assert_eq!(of("repos.yml", ""), Format::Aggregator);
    assert_eq!(of("/dev/stdin", FILE), Format::Aggregator);
    assert_eq!(
        of("set.yaml", r#"{"prs": [], "_doc": "merges remotes"}"#),
        Format::PrSet
    );
    assert_eq!(of("pr-set.json", FILE), Format::PrSet);
    assert!(!Format::is_evidently_aggregator(
        "repos.yaml",
        b"repos:\n- name: charts\n"
    ));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(15),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_read_or_refused_and_a_drop_changes_one_entry(
        edits in prop::collection::vec((0..FILE.len(), 0..4usize, "[-:,&*#$'\"\\[\\]{}|> \n\r\téa]{0,3}"), 1..4),
    ) {
        let mut damaged = FILE.to_owned();
        for (at, length, new) in edits {
            let span = damaged.floor_char_boundary(at)..damaged.floor_char_boundary(at + length);
            damaged.replace_range(span, &new);
        }
        let Ok(file) = read(&damaged) else { return Ok(()) };
        let count = |file: &ListFile| {
            let lists = file.lists.iter().flat_map(|list| &list.content);
            lists.map(|content| content.merges.len()).sum::<usize>()
        };
        for list in &file.lists {
            for entry in list.content.iter().flat_map(|content| &content.merges) {
                let mut edited = file.clone();
                let dropped = edited.drop_entry(&list.name, entry).is_ok();
                prop_assert_eq!(count(&read(edited.bytes()).unwrap()) + usize::from(dropped), count(&file));
            }
        }
    }
}

fn list_in<'a>(file: &'a ListFile, name: &str) -> crate::error::Result<&'a List> {
    super::find_list(std::slice::from_ref(file), file.path(), name).map(|(_, list)| list)
}
