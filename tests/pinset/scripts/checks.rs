//! The fork's contract and checks decide the tag.

use serde_json::json;

use super::{Fork, assert_has, shell_rule};
use crate::engine::lab::{each, lines};

/// Adds `b3` and `b4`. Only `b3` has the file `marked`.
fn add_tags(fork: &Fork) {
    fork.release("b3", "Mark", |tag| tag.write("marked", ""));
    fork.release("b4", "Unmark", |item| item.remove("marked"));
}

#[test]
fn a_stricter_merge_check_fails_the_tag_with_its_findings() {
    let body = r#"test "$*" = '--root .' || exit 9; ! grep -Hn c_number_2 *.c | sed 's/:int/: int/' | grep ."#;
    let fork = Fork::with_script("merge_checks", body);
    assert_eq!(fork.on_b2(&[fork.adds])["ok"], true);
    let tag = fork.on_b2(&[fork.apart]);
    assert_eq!(tag["ok"], false);
    let finding = &tag["findings"][0];
    assert_eq!(
        json!([finding["path"], finding["line"], finding["message"]]),
        json!(["c.c", 2, "int c_number_2;"])
    );
}

#[test]
fn a_check_that_fails_without_a_finding_or_by_a_signal_still_fails_the_tag() {
    for (body, said) in [
        (
            "echo 'no good' >&2; exit 4",
            "merge_checks.sh exited with status 4: no good",
        ),
        ("recurse() { recurse; }; recurse", "merge_checks.sh "),
    ] {
        let fork = Fork::with_script("merge_checks", body);
        let tag = fork.on_b2(&[fork.apart]);
        assert_eq!(tag["ok"], false);
        assert_has(&tag["findings"], said);
    }
}

#[test]
fn no_check_runs_where_no_pin_was_merged() {
    let fork = Fork::with_script("merge_checks", "exit 1");
    assert_eq!(fork.on_b2(&[])["ok"], true);
}

#[test]
fn the_contract_gets_the_tag_the_history_and_the_pins_and_its_report_names_the_pin() {
    let body = r#"
        test "$1 $2 $3 $5 $7" = '--root . --base --prs-json --report' || exit 9
        sha=$(git rev-parse HEAD^2)
        said="$4 is $(git log -1 --format=%s "$4"); $(echo "$6" | grep -o "pull/./commits/$sha" | cut -c -6)"
        echo "{\"pins\": [{\"sha\": \"$sha\", \"problems\": [\"$said\"]}]}" >"$8"
        exit 1"#;
    let fork = Fork::with_script("contract", body);
    let pins = fork.on_b2(&[fork.adds, fork.apart])["pins"].take();
    assert_eq!(
        each(&each(&pins, "contract"), "intact"),
        json!([true, false])
    );
    let problem = &pins[1]["contract"]["problems"][0];
    assert_eq!(problem["message"], "b2 is Append and widen (#7); pull/2");
}

#[test]
fn a_laxer_contract_passes_what_the_model_would_fail_on_every_tag() {
    let fork = Fork::with_script("contract", "exit 0");
    add_tags(&fork);
    let rewrites = fork.pin(fork.apart, |rewrite| {
        rewrite.write("c.c", lines("other", 3))
    });
    let report = fork.sim(&[fork.apart, rewrites], "b2..b4");
    assert_eq!(each(&report["tags"], "ok"), json!([true, true, true]));
    assert_has(
        &report["tags"][1]["script_notes"],
        "passes it, though the built-in contract says",
    );
}

#[test]
fn the_checks_run_on_every_tag() {
    let rules = format!(
        "resolver = 'none'\ncontract = 'none'\n{}",
        shell_rule("merge_checks")
    );
    let fork = Fork::new(&rules);
    add_tags(&fork);
    fork.put("merge_checks.sh", "test ! -e marked");

    let differing = fork.sim(&[fork.apart], "b2..b4")["tags"].take();
    assert_eq!(
        each(&differing, "decided_by"),
        json!(["scripts", "scripts", "scripts"])
    );
    assert_eq!(each(&differing, "ok"), json!([true, false, true]));
}

#[test]
fn a_scripts_finding_is_inherited_even_on_a_tag_that_the_baseline_would_have_skipped() {
    let body = "test -e c.c && echo 'c.c:1: new'; test -e marked && echo 'marked:1: old'\n\
                ! test -e c.c && ! test -e marked";
    let fork = Fork::with_script("merge_checks", body);
    add_tags(&fork);
    let against = fork.pin_file("against.json", &[fork.adds]);
    let flags = [
        "--config",
        "pinset.toml",
        "--tags",
        "b2..b4",
        "--against",
        &against,
    ];
    let report = fork.report(&[fork.adds, fork.apart], &flags);
    assert_eq!(
        each(&report["tags"][1]["findings"], "standing"),
        json!(["new", "inherited"])
    );
}

#[test]
fn further_checks_are_given_the_tag() {
    let fork = Fork::new("extra_checks = [['git', 'diff', '--quiet', '{tag}', '--', 'a.c']]");
    assert_eq!(fork.on_b2(&[fork.apart])["ok"], true);
    assert_has(
        &fork.on_b2(&[fork.adds])["findings"],
        "git exited with status 1",
    );
}

#[test]
fn a_script_that_lacks_what_the_sandbox_withholds_gives_no_verdict() {
    for body in [
        "cat /etc/hostname",
        "no-such-linter",
        "echo x > /tmp/pinset-withheld",
    ] {
        let fork = Fork::with_script("merge_checks", body);
        let run = fork.command("sim", &[fork.apart], &["--tags", "b2"]);
        run.expect(2).says("does not get from pinset");
    }
    let fork = Fork::with_script("merge_checks", "test -n \"$USER\" && ls /etc >/dev/null");
    fork.command("sim", &[fork.apart], &["--tags", "b2"])
        .expect(2);
    let flags = ["--tags", "b2", "--unconfined-scripts"];
    fork.command("sim", &[fork.apart], &flags).expect(0);
}
