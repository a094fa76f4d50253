//! The fork's resolver decides each conflicted step.

use serde_json::json;

use super::{Fork, TAKES_THE_PIN, assert_has};
use crate::engine::lab::{each, lines};
use crate::support::Repo;

#[test]
fn a_resolver_that_refuses_refuses_and_the_report_says_that_the_model_would_not() {
    let fork = Fork::with_script("resolver", "echo 'a.c: not today'; exit 1");
    let tag = fork.on_b2(&[fork.adds, fork.apart]);
    assert_eq!(each(&tag["pins"], "merge"), json!(["refused", "clean"]));
    assert_eq!(
        tag["pins"][0]["conflicts"][0]["reason"],
        "resolver.sh: not today"
    );
    assert_eq!(tag["pins"][0]["cause"]["commits"][0]["pr"], 7);
    assert_has(
        &tag["script_notes"],
        "refuses a conflict that the built-in resolver settles",
    );
    fork.command("sim", &[fork.adds], &["--tags", "b2"])
        .expect(1)
        .says("The fork's scripts")
        .says("resolver.sh: not today");
}

#[test]
fn what_a_resolver_stages_is_the_tree() {
    let also = "echo settled >NOTES && git add NOTES && git rm -q a.c && echo unstaged >b.c";
    let fork = Fork::with_script("resolver", &format!("{TAKES_THE_PIN}\n{also}"));
    let tag = fork.on_b2(&[fork.edits]);
    assert_eq!(tag["pins"][0]["merge"], "additive");

    fork.command("mix", &[fork.edits], &["--tags", "b2", "--ref", "mixed"])
        .expect(0);
    let repo = &fork.repo;
    assert_eq!(tag["tree"], repo.tree("mixed").to_string());
    assert_eq!(repo.read("mixed", "b.c"), repo.read(fork.edits, "b.c"));
    assert_eq!(repo.read("mixed", "NOTES").unwrap(), "settled\n");
    assert_eq!(repo.read("mixed", "a.c"), None);
}

#[test]
fn it_passes_only_with_status_0_and_no_unmerged_path() {
    for body in ["exit 0", &format!("{TAKES_THE_PIN}\nexit 3"), "rm -rf .git"] {
        let fork = Fork::with_script("resolver", body);
        assert_eq!(
            fork.on_b2(&[fork.adds])["pins"][0]["merge"],
            "refused",
            "{body}"
        );
    }
}

/// `sim` compares a state that pinset put together with the one that `git merge` leaves.
#[test]
fn a_resolver_finds_what_git_merge_leaves() {
    let record = r#"{
        echo "$# arguments"; git rev-parse HEAD MERGE_HEAD; git ls-files -s; git status --short
        sed 's/^||||||| .*/|||||||/' a.c b.c
    } >"$HOME/seen""#;
    let body = format!("{record}\n{TAKES_THE_PIN}\ncp ~/seen seen && git add seen");
    let fork = Fork::with_script("resolver", &body);
    let pin = fork.pin(fork.adds, |add| {
        add.replace("b.c", "b_number_20;", "b_number_20 = 1;")
    });
    let tree = fork.on_b2(&[pin])["tree"].take();

    fork.command("mix", &[pin], &["--tags", "b2", "--ref", "mixed"])
        .expect(0);
    assert_eq!(tree, fork.repo.tree("mixed").to_string());
    let seen = fork.repo.read("mixed", "seen").unwrap();
    let hunk = format!(
        "<<<<<<< HEAD\nint from_upstream;\n|||||||\n=======\nint from_the_pin;\n>>>>>>> {pin}\n"
    );
    for text in ["0 arguments", "UU a.c", "M  b.c", &hunk] {
        assert!(seen.contains(text), "{text:?} is not in {seen}");
    }
}

#[test]
fn markers_that_a_resolver_commits_are_gits_own() {
    let fork = Fork::with_script("resolver", "git add -A");
    assert_eq!(fork.on_b2(&[fork.edits])["pins"][0]["merge"], "additive");
}

#[test]
fn a_conflict_that_git_alone_can_merge_reaches_the_resolver_too() {
    let fork = Fork::with_script("resolver", "git rm -q b.c");
    let deletes = fork.pin("b1", |delete| delete.remove("b.c"));
    assert_eq!(fork.on_b2(&[deletes])["pins"][0]["merge"], "additive");
}

#[test]
fn nothing_that_one_run_leaves_reaches_the_next() {
    let guard = "if test -e left || test -e ~/left || git config left.over || grep -q left c.c; then exit 1; fi";
    let litter = "touch left ~/left; git config left.over yes; echo left >>c.c";
    let fork = Fork::with_script("resolver", &format!("{guard}\n{TAKES_THE_PIN}\n{litter}"));
    let tag = fork.on_b2(&[fork.apart, fork.adds, fork.edits]);
    assert_eq!(
        each(&tag["pins"], "merge"),
        json!(["clean", "additive", "additive"])
    );
}

#[test]
fn a_checkout_is_kept_for_the_next_command_with_nothing_of_the_last() {
    let guard = "if test -e pipe || test -e nested || grep -q left c.c; then exit 1; fi";
    let litter = "mkfifo pipe; git init -q nested; echo left >>c.c";
    let script = |version| format!("{guard}\n{TAKES_THE_PIN}\n{litter}\n# {version}");
    let fork = Fork::with_script("resolver", r#". "$(dirname "$0")/sibling.sh""#);
    let checkouts = fork.pinset.cache().join("checkouts");
    let kept = |name: &str| {
        let folders = std::fs::read_dir(&checkouts).unwrap();
        let files = folders.map(|folder| folder.unwrap().path().join(name));
        files.filter(|file| file.exists()).collect::<Vec<_>>()
    };
    for version in 0..3 {
        fork.put("sibling.sh", &script(version));
        fork.command("sim", &[fork.edits], &["--tags", "b2"])
            .expect(0);
        assert_eq!(kept("tree/nested").len(), 1);
        if version == 1 {
            std::fs::write(&kept("index")[0], "not an index").unwrap();
        }
    }
}

#[test]
fn a_folder_that_a_script_made_private_is_made_again() {
    let guard = "test $(stat -c %a sub) = $(stat -c %a .) || exit 1";
    let litter = "mv sub old; (umask 077; mkdir sub); mv old/* sub; rmdir old";
    let fork = Fork::with_script("resolver", &format!("{guard}\n{TAKES_THE_PIN}\n{litter}"));
    let nested = fork.pin("b1", |change| change.write("sub/d.c", "int d;\n"));
    for pin in [fork.adds, fork.edits] {
        fork.command("sim", &[nested, pin], &["--tags", "b2"])
            .expect(0);
    }
}

#[test]
fn a_script_whose_checkout_is_removed_meanwhile_gives_no_verdict() {
    let fork = Fork::with_script("resolver", &format!("{TAKES_THE_PIN}\nrm ../index"));
    for _ in 0..2 {
        fork.command(
            "sim",
            &[fork.edits],
            &["--tags", "b2", "--unconfined-scripts"],
        )
        .expect(2)
        .says("cache was removed while resolver.sh ran");
    }
}

#[test]
fn a_result_is_remembered_until_a_script_or_its_sibling_changes() {
    let fork = Fork::with_script("resolver", r#". "$(dirname "$0")/sibling.sh""#);
    let tree = || {
        let flags = ["--config", "pinset.toml", "--tags", "b2"];
        fork.timeless(&[fork.edits], &flags)["tags"][0]["tree"].take()
    };
    let unique = "head -c 16 /dev/urandom >unique && git add unique";
    fork.put("sibling.sh", &format!("{TAKES_THE_PIN}\n{unique}"));
    let first = tree();
    assert_eq!(tree(), first);
    fork.put("sibling.sh", &format!("{TAKES_THE_PIN}\n{unique}\n"));
    assert_ne!(tree(), first);
}

#[test]
fn an_open_merge_has_what_the_resolver_can_settle_even_if_it_refuses_the_rest() {
    let body = format!(
        r#"if git diff --name-only --diff-filter=U | grep -q a.c; then
            test "$1" = --report && echo '{{"resolved": [{{"file": "b.c"}}]}}' >"$2"
            exit 1
        fi
        {TAKES_THE_PIN}"#
    );
    let fork = Fork::with_script("resolver", &body);
    let both = fork.pin(fork.adds, |add| {
        add.replace("b.c", "b_number_5;", "b_number_5 = 5;")
    });
    let conflicts = &fork.on_b2(&[both])["pins"][0]["conflicts"];
    assert_eq!(each(conflicts, "resolved"), json!([false, true]));

    let flags = [
        "--tags",
        "b2",
        "--stop-at",
        "ggml-org#1",
        "--worktree",
        "open",
    ];
    fork.command("mix", &[both], &flags).expect(1);
    let open = Repo::at(&fork.pinset.home().join("open"));
    assert_eq!(
        open.git(&["diff", "--name-only", "--diff-filter=U"]).trim(),
        "a.c"
    );
    assert_eq!(Some(open.file("b.c")), fork.repo.read(both, "b.c"));
}

#[test]
fn a_fork_that_merges_with_plain_git_switches_the_rules_off() {
    let fork = Fork::new("resolver = 'none'\ncontract = 'none'\nmerge_checks = 'none'");
    let tag = fork.on_b2(&[fork.adds]);
    assert_eq!(tag["pins"][0]["merge"], "refused");
    assert_eq!(tag["pins"][0]["cause"]["commits"][0]["pr"], 7);

    let rewrites = fork.pin(fork.apart, |rewrite| {
        rewrite.write("c.c", lines("other", 3))
    });
    let report = fork.sim(&[fork.apart, rewrites], "b2");
    assert_eq!(report["ok"], true);
    assert_eq!(report["tags"][0]["decided_by"], "scripts");
    assert_eq!(fork.on("b2", &[fork.apart, rewrites])["ok"], false);
}

#[test]
fn the_model_stands_in_for_a_presets_script_but_a_configured_one_must_exist() {
    let fork = Fork::new("");
    let report = fork.sim(&[fork.adds], "b2");
    assert_eq!(report["tags"][0]["decided_by"], "model");
    assert_has(&report["not_covered"], "there is no additive_merge.py");

    for (rule, said) in [
        ("['sh', '{scripts}/gone.sh']", "gone.sh:1"),
        ("['no-such-program']", "no-such-program cannot start"),
        ("['{scripts}/pinset.toml']", "pinset.toml cannot start"),
        ("'builtin'", "\"built-in\""),
    ] {
        fork.put("pinset.toml", &format!("[nightly]\nresolver = {rule}"));
        fork.command("sim", &[fork.adds], &["--tags", "b2"])
            .expect(2)
            .says(said);
    }
}

#[test]
fn without_python_the_model_decides_only_if_it_is_asked_to() {
    let fork = Fork::new("resolver = ['python0', '{scripts}/resolver.py']");
    fork.put("resolver.py", "raise SystemExit(1)");
    for command in ["sim", "status", "repin"] {
        let run = fork.command(command, &[fork.adds], &[]);
        run.expect(2)
            .says("there is no python0")
            .says("--built-in-rules");
    }
    let flags = ["--built-in-rules", "--format", "json"];
    let report = fork.command("sim", &[fork.adds], &flags).expect(0).json();
    assert_eq!(report["tags"][0]["decided_by"], "model");
    assert_has(&report["not_covered"], "scripts were not run");
}

#[test]
#[ignore = "needs Python"]
fn the_preset_runs_python_which_imports_siblings_and_whose_crash_is_shown() {
    let fork = Fork::new("");
    let script = "import subprocess, sibling\n\
                  subprocess.run(['git', 'checkout', '--theirs', sibling.FILE], check=True)\n\
                  subprocess.run(['git', 'add', sibling.FILE], check=True)\n";
    fork.put("additive_merge.py", script);
    fork.put("sibling.py", "FILE: str = 'b.c'\n");
    assert_eq!(fork.on_b2(&[fork.edits])["ok"], true);

    fork.put("sibling.py", "FILE: str = {}['é']\n");
    let tag = fork.on_b2(&[fork.adds]);
    assert_eq!(
        tag["pins"][0]["reason"],
        "additive_merge.py crashed: KeyError: 'é'"
    );
    assert_has(&tag["script_notes"], "{scripts}/sibling.py");
}
