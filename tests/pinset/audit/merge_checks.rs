//! Pairs of pins that are each sound, merge cleanly, and break the tree together.

use serde_json::{Value, json};

use crate::support::{Oid, Pinset, Repo, numbered_lines};

const KEYS: &str = "gguf-py/gguf/names.py";
const CHAIN: &str = "src/models/pick.cpp";
const HEADER: &str = "ggml/include/ops.h";
const GUARD: &str = "ggml/src/remote/protocol.cuh";

/// A project laid out for the llama.cpp preset, tagged `b1`.
struct Project {
    repo: Repo,
    pinset: Pinset,
}

impl Project {
    fn new() -> Self {
        let repo = Repo::new();
        // Long enough for the results to be kept on disk.
        let header = format!(
            "enum op {{\n    OP_A,\n    OP_B,\n    OP_C,\n    OP_COUNT,\n}};\n{}",
            numbered_lines("padding", 2000)
        );
        let chain = "void pick() {\n    if (arch == LLM_ARCH_A) {\n        a();\n    \
                     } else if (arch == LLM_ARCH_B) {\n        b();\n    } else {\n        c();\n    }\n}\n";
        let files = [
            (KEYS, "NAMES = {\n    ARCH.A: 'a',\n    ARCH.B: 'b',\n}\n"),
            (CHAIN, chain),
            (HEADER, &header),
            (
                GUARD,
                "static_assert(OP_COUNT == 3, \"bump the protocol\");\n",
            ),
        ];
        repo.tag("b1", repo.commit("master", "Start", &files));
        let pinset = Pinset::new().in_dir(repo.path());
        Self { repo, pinset }
    }

    fn pin(&self, branch: &str, edits: &[(&str, &str, &str)]) -> Oid {
        let start = self.repo.branch_off(branch, "b1");
        let edited = edits
            .iter()
            .fold(start, |edit, (path, old, new)| edit.replace(path, old, new));
        edited.commit(branch)
    }

    fn findings(&self, pins: &[Oid]) -> Vec<Value> {
        self.findings_with(&self.pinset, &["--preset", "llama.cpp"], pins)
    }

    fn findings_with(&self, pinset: &Pinset, flags: &[&str], pins: &[Oid]) -> Vec<Value> {
        let url = |(n, id)| format!("https://github.com/ggml-org/llama.cpp/pull/{n}/commits/{id}");
        let urls: Vec<String> = (1..).zip(pins).map(url).collect();
        self.repo
            .write("pr-set.json", json!({"prs": urls}).to_string());
        let args = [
            "sim",
            "--offline",
            "--set",
            "pr-set.json",
            "--tags",
            "b1",
            "--format",
            "json",
        ];
        let run = pinset.run(&[&args, flags].concat());
        let tag = &run.json()["tags"][0];
        for pin in tag["pins"].as_array().unwrap() {
            assert_eq!(pin["contract"]["intact"], true, "{pin:#}");
        }
        let findings = tag["findings"].as_array().unwrap().clone();
        run.expect((!findings.is_empty()).into());
        findings
    }

    /// Asserts that neither pin has a finding alone, and gives the one that they have together.
    fn only_together(&self, pins: [Oid; 2]) -> Value {
        for pin in pins {
            assert_eq!(self.findings(&[pin]), [] as [Value; 0]);
        }
        let [finding] = self.findings(&pins).try_into().unwrap();
        assert_eq!(finding["pins"], json!(["ggml-org#1", "ggml-org#2"]));
        assert_eq!(finding["upstream"], false);
        json!(["rule", "path", "line", "subject"].map(|key| &finding[key]))
    }

    fn same_bump(&self) -> [Oid; 2] {
        let bump = (GUARD, "== 3", "== 4");
        [
            self.pin("x", &[(HEADER, "OP_A,", "OP_X,\n    OP_A,"), bump]),
            self.pin("y", &[(HEADER, "OP_C,", "OP_C,\n    OP_Y,"), bump]),
        ]
    }
}

#[test]
fn an_additive_resolution_can_leave_a_duplicate_key() {
    let project = Project::new();
    let add = |name: &str| {
        let entry = format!("'b',\n    ARCH.NEW: '{name}',");
        project.pin(name, &[(KEYS, "'b',", &entry)])
    };
    let finding = project.only_together([add("one"), add("two")]);
    assert_eq!(finding, json!(["duplicate-key", KEYS, 5, "ARCH.NEW"]));
}

#[test]
fn a_clean_merge_can_leave_a_dead_arm() {
    let project = Project::new();
    let widen = (CHAIN, "LLM_ARCH_A", "LLM_ARCH_A || arch == LLM_ARCH_NEW");
    let append = (
        CHAIN,
        "} else {",
        "} else if (arch == LLM_ARCH_NEW) {\n    } else {",
    );
    let finding = project.only_together([project.pin("x", &[widen]), project.pin("y", &[append])]);
    assert_eq!(finding, json!(["dead-branch", CHAIN, 6, "LLM_ARCH_NEW"]));
}

#[test]
fn two_pins_that_make_the_same_bump_leave_a_stale_count() {
    let project = Project::new();
    let finding = project.only_together(project.same_bump());
    assert_eq!(finding, json!(["enum-count", GUARD, 1, "OP_COUNT"]));
}

#[test]
fn remembered_findings_equal_fresh_ones_and_follow_the_configuration() {
    let project = Project::new();
    let pins = project.same_bump();
    let first = project.findings(&pins);
    assert_eq!(first.len(), 1);
    assert_eq!(project.findings(&pins), first);
    let plain = ["--preset", "llama.cpp", "--no-shortcuts"];
    assert_eq!(project.findings_with(&project.pinset, &plain, &pins), first);

    let narrower = "preset = 'llama.cpp'\n[checks.enum_count]\npaths = ['ggml/*/*']\n";
    project.repo.write("narrower.toml", narrower);
    let flags = ["--config", "narrower.toml"];
    assert!(
        project
            .findings_with(&project.pinset, &flags, &pins)
            .is_empty()
    );
}

#[test]
fn only_regular_files_on_a_rules_paths_are_read() {
    let project = Project::new();
    let faulty = "D = {1: 0, 1: 0}\n";
    let pin = project
        .repo
        .branch_off("x", "b1")
        .write("scripts/outside.py", faulty)
        .write("gguf-py/notes.txt", faulty)
        .symlink("gguf-py/link.py", "../scripts/outside.py")
        .executable("gguf-py/tool.py", faulty)
        .commit("Add scripts");
    let [finding] = project.findings(&[pin]).try_into().unwrap();
    assert_eq!(finding["path"], "gguf-py/tool.py");
}

#[test]
fn a_fault_of_the_bare_tag_is_upstreams_and_needs_a_merged_pin() {
    let project = Project::new();
    let stale = project.pin("stale", &[(GUARD, "== 3", "== 2")]);
    project.repo.tag("b1", stale);
    assert!(project.findings(&[]).is_empty());
    let unrelated = project.pin("x", &[(KEYS, "'b'", "'bee'")]);
    let [finding] = project.findings(&[unrelated]).try_into().unwrap();
    assert_eq!(finding["upstream"], true);
}

#[test]
fn dropping_a_pin_that_another_needed_is_a_new_failure() {
    let project = Project::new();
    let member = project.pin("x", &[(HEADER, "OP_C,", "OP_C,\n    OP_X,")]);
    let user = project.pin("y", &[(GUARD, "== 3", "== 4")]);
    assert!(project.findings(&[user, member]).is_empty());
    let before = project.repo.file("pr-set.json");
    project.repo.write("before.json", before);
    let flags = ["--preset", "llama.cpp", "--against", "before.json"];
    let findings = project.findings_with(&project.pinset, &flags, &[user]);
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0]["standing"], "new");
}
