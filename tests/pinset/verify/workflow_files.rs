//! What a gate that is a workflow needs before it runs: the shipped files, `export`, and `doctor`.

use crate::support::server::Server;
use crate::support::{FORK, Fixture};

pub const EXAMPLE: &str = include_str!("../../../deploy/verify-workflow.yml");
pub const FILE: &str = ".github/workflows/pinset-verify.yml";
pub const CONFIG: &str = ".github/pinset.toml";
pub const GATE: &str = "[[gate]]\nname = 'runners'\nworkflow = 'pinset-verify.yml'\n";

#[test]
fn doctor_refuses_a_workflow_that_could_leak_or_write_or_get_lost() {
    let Fixture { fork, github, .. } = &Fixture::new();
    let doctor = || Server::settings(github).run(&["doctor"]);
    fork.commit("master", "Add a gate", &[(CONFIG, GATE)]);
    doctor().expect(1).says("lacks actions: write");
    github.grant("actions", "write");
    doctor().expect(1).says("is not on the default branch");

    let job = "    needs: source\n";
    let with = |line: &str| format!("{job}    {line}\n");
    for (old, new, cause) in [
        ("permissions: {}\n", "", "job build a token that can write"),
        ("permissions: {}", "permissions: write-all", "can write"),
        (job, &with("permissions: { id-token: write }"), "can write"),
        (
            job,
            &with("env: { KEY: '${{ SECRETS.KEY }}' }"),
            "uses `secrets`",
        ),
        (
            job,
            &with("env: { ALL: '${{toJSON(secrets)}}' }"),
            "uses `secrets`",
        ),
        (job, &with("secrets: inherit"), "passes secrets"),
        (job, &with("cache-mode: write"), "write caches"),
        (" (${{ inputs.id }})", "", "does not name its runs"),
        ("      tree: {", "      three: {", "has no input `tree`"),
        ("jobs:", "jobs: [", "is not YAML"),
    ] {
        fork.commit("master", "Edit", &[(FILE, &EXAMPLE.replace(old, new))]);
        doctor().expect(1).says(cause);
    }

    let from_windows = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    fork.commit("master", "Restore", &[(FILE, &from_windows)]);
    let run = doctor().expect(0).says("the App can start");
    run.says("not subscribed to workflow_run");
}

#[test]
fn export_writes_the_expected_tree_and_the_gates_files_or_nothing() {
    let world = Fixture::new();
    let pr = world.propose("add", &[&world.alpha, &world.gamma]);
    let gate = format!("{GATE}fork_files = ['ci/build.sh', 'absent']\n");
    let files = [(CONFIG, &*gate), ("ci/build.sh", "make"), ("ci/other", "")];
    let target = world.fork.commit("master", "Add a gate", &files);
    let pinset = world.github.pinset();
    let set = format!(
        "--repo {FORK} --commit {} --target {target} --tags b2",
        pr.head
    );
    let run = |line: String| pinset.run(&line.split(' ').collect::<Vec<_>>());
    let report = run(format!("sim {set} --format json")).expect(0).json();
    let tree = report["tags"][0]["tree"].as_str().unwrap();
    let out = pinset.home().join("out");

    let other = run(format!("export {set} --out out --tree {}", "1".repeat(40)));
    other.expect(1).says(&format!("makes the tree {tree}"));
    assert!(!out.exists());

    let export = || {
        run(format!(
            "export {set} --out out --tree {tree} --gate runners"
        ))
    };
    export().expect(0);
    let has = |path| out.join(path).exists();
    assert!(has("source/src/gamma.c") && !has("source/src/beta.c") && !has("source/.git"));
    assert!(has("fork/ci/build.sh") && !has("fork/ci/other") && !has("fork/src"));
    export().expect(2).says("is not empty");
    run(format!("verify {set}"))
        .expect(2)
        .says("only the App starts");
}
