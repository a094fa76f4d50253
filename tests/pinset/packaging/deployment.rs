//! The files in `deploy/`, as far as they can run without their platforms.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{FORK, Fixture, Run};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

#[test]
fn the_check_action_writes_the_evidence_to_the_summary_and_fails_with_the_set() {
    let action: Value = serde_yaml_ng::from_str(&read("deploy/actions/check/action.yml")).unwrap();
    let script = action["runs"]["steps"][2]["run"].as_str().unwrap();
    let world = Fixture::new();
    let good = world.propose("good", &[&world.alpha, &world.beta, &world.gamma]);
    let bad = world.propose("bad", &[&world.alpha, &world.beta, &world.clashing]);

    for (pr, status, said) in [(good, 0, "merge intact"), (bad, 1, "is refused on b3")] {
        let pinset = world.github.pinset();
        let (command, summary) = (pinset.command(), pinset.home().join("summary"));
        let mut step = Command::new("bash");
        step.args(["-e", "-o", "pipefail", "-c", script]);
        for (name, value) in command.get_envs() {
            let name = match name.to_str().unwrap() {
                "PINSET_GITHUB_API" => "GITHUB_API_URL",
                "PINSET_GITHUB_GIT" => "GITHUB_SERVER_URL",
                other => other,
            };
            step.envs(value.map(|value| (name, value)));
        }
        let bin = Path::new(command.get_program()).parent().unwrap().display();
        step.env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()));
        step.env("GITHUB_REPOSITORY", FORK);
        step.env("GITHUB_STEP_SUMMARY", &summary);
        let output = step.env("PR", pr.number.to_string()).output().unwrap();
        Run::from_output(output).expect(status);
        let summary = fs::read_to_string(summary).unwrap();
        assert!(summary.contains(said), "{summary}");
    }
}

#[test]
#[ignore = "needs curl and shasum"]
fn the_actions_install_the_release_only_if_its_checksum_holds() {
    let site = tempfile::tempdir().unwrap();
    let version = env!("CARGO_PKG_VERSION");
    let release = site
        .path()
        .join(format!("maker/pinset/releases/download/v{version}"));
    fs::create_dir_all(&release).unwrap();
    let in_release = |script| {
        let mut shell = Command::new("sh");
        let status = shell.args(["-c", script]).current_dir(&release).status();
        assert!(status.unwrap().success());
    };
    let added = site.path().join("path");
    let install = || {
        let mut step = Command::new(format!("{ROOT}/deploy/actions/install.sh"));
        step.env_clear().env("PATH", "/usr/bin:/bin");
        step.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "ARM64")]);
        step.env("ACTION_REPOSITORY", "maker/pinset");
        let address = format!("file://{}", site.path().display());
        step.env("GITHUB_SERVER_URL", address);
        step.envs([("RUNNER_TEMP", site.path()), ("GITHUB_PATH", &added)]);
        Run::from_output(step.output().unwrap())
    };
    install().expect(1).says("the commit of a release");

    in_release("echo 1 >pinset; tar -czf pinset-aarch64-unknown-linux-gnu.tar.gz pinset");
    in_release("sha256sum *.tar.gz >SHA256SUMS");
    install().expect(0);
    let folder = fs::read_to_string(&added).unwrap();
    assert_eq!(
        fs::read(format!("{}/pinset", folder.trim())).unwrap(),
        b"1\n"
    );

    in_release("echo 2 >pinset; tar -czf pinset-aarch64-unknown-linux-gnu.tar.gz pinset");
    install().expect(1).says("FAILED");
    assert_eq!(fs::read_to_string(&added).unwrap(), folder);
}

#[test]
fn the_files_avoid_what_their_platforms_refuse() {
    let unit = read("deploy/pinset.service");
    assert!(!unit.contains("\nRestrictSUIDSGID"));
    assert!(!read("deploy/workflow.yml").contains("vars."));

    let ruleset: Value = serde_json::from_str(&read("deploy/ruleset.json")).unwrap();
    let admins = &ruleset["bypass_actors"][0];
    assert_eq!(admins["actor_type"], "RepositoryRole");
    assert_eq!(admins["actor_id"], 5);

    let compose: Value = serde_yaml_ng::from_str(&read("deploy/compose.yaml")).unwrap();
    let builder = &compose["services"]["builder"]["environment"];
    assert!(builder["PINSET_SERVER"].is_string() && builder["PINSET_DATABASE_URL"].is_null());
}

#[test]
fn the_package_includes_only_what_exists() {
    let manifest: Value = toml::from_str(&read("Cargo.toml")).unwrap();
    for path in manifest["package"]["include"].as_array().unwrap() {
        let path = format!("{ROOT}{}", path.as_str().unwrap());
        assert!(Path::new(&path).exists(), "{path}");
    }
}
