//! Comparing outputs, with controls and bisection.

use serde_json::{Value, json};

use super::project::{Project, gate};

/// Prints the sum of upstream's constant and the pin's.
const MODEL: &str = "#include <stdio.h>\n\
    int main(void) { fprintf(stderr, \"PPL = %.4f\\n\",\n#include \"kernel.h\"\n+\n#include \"pin.h\"\n); }\n";

fn perplexity(arms: &str) -> String {
    let build = gate(
        "cpu",
        "",
        &[("build", "cc -o model model.c"), ("slow tests", "false")],
    );
    format!(
        "{build}[[compare]]\nname = 'perplexity'\ngate = 'cpu'\nsteps = ['build']\nrun = './model'\narms = {arms}\n\
         [[compare.number]]\nname = 'PPL'\npattern = 'PPL = (\\S+)'\ntolerance = 0.01\n"
    )
}

/// `v1` has 40. Upstream then sets each of `kernels` in turn, and tags every second commit.
fn history(kernels: &[&str]) -> (Project, Vec<String>) {
    let project = Project::new();
    project.commit(
        "Add the model",
        &[
            ("model.c", MODEL),
            ("kernel.h", "40.0\n"),
            ("pin.h", "0.0\n"),
        ],
    );
    project.git(&["tag", "-f", "v1"]);
    let commit = |(number, kernel): (usize, &&str)| {
        let files = [
            ("kernel.h", &*format!("{kernel}\n")),
            ("changes", &*number.to_string()),
        ];
        let commit = project.commit(&format!("Tune a kernel (#{})", 100 + number), &files);
        if number % 2 == 0 {
            project.git(&["tag", &format!("v{number}")]);
        }
        commit
    };
    let commits = (1..).zip(kernels).map(commit).collect();
    (project, commits)
}

fn compared(project: &Project, line: &str, code: i32) -> Value {
    project.run(line).json(code)["compare"][0].take()
}

#[test]
#[ignore = "needs bubblewrap"]
fn drift_that_a_repin_brought_from_upstream_is_bisected() {
    let (project, commits) = history(&[
        "40.0",
        "40.001",
        "does not compile",
        "40.001",
        "39.4",
        "39.4",
    ]);
    let work = [("pin.h", "0.0274\n")];
    project.set("target.json", &[&project.pin(1, "v1", &work)]);
    project.set("pr-set.json", &[&project.pin(1, "v6", &work)]);
    project.configure(&[&perplexity("['target', 'pr']")]);

    let run = compared(&project, "compare --against target.json", 1);
    assert_eq!(
        run["summary"],
        "each repeats exactly; PPL 40.0274 → 39.4274"
    );
    assert_eq!(
        (&run["result"], &run["cause"]),
        (&json!("different"), &Value::Null)
    );
    assert_eq!(run["arms"][1]["readings"].as_array().unwrap().len(), 2);

    let cause = json!({
        "sha": commits[4], "subject": "Tune a kernel (#105)", "pr": 105, "first_tag": "v6",
        "change": "PPL 40.0284 → 39.4274",
    });
    assert_eq!(
        compared(&project, "compare --against target.json --bisect", 1)["cause"],
        cause
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_set_that_no_longer_merges_is_measured_where_it_last_did() {
    let (project, commits) = history(&["40.0", "40.0", "39.0", "39.0"]);
    project.set(
        "target.json",
        &[&project.pin(1, "v1", &[("kernel.h", "40.5\n")])],
    );
    project.set(
        "pr-set.json",
        &[&project.pin(1, "v4", &[("kernel.h", "39.5\n")])],
    );
    project.configure(&[&perplexity("['target', 'pr']")]);
    let run = compared(
        &project,
        "compare --tags v4 --against target.json --bisect",
        1,
    );
    assert_eq!(
        run["arms"][0]["label"],
        "target's set on v2, where it last merges"
    );
    assert_eq!(
        (&run["cause"]["sha"], &run["cause"]["change"]),
        (&json!(commits[2]), &json!("PPL 40 → 39"))
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_commit_is_blamed_without_its_parents_word() {
    let unknown = |kernels: &[&str], pin: &str, tags: &str| {
        let (project, _) = history(kernels);
        project.set("pr-set.json", &[&project.pin(1, "v1", &[("pin.h", pin)])]);
        project.configure(&[&perplexity("['bare', 'pr']")]);
        let run = compared(&project, &format!("compare --tags {tags} --bisect"), 1);
        assert_eq!(run["cause"], Value::Null);
        run["cause_unknown"].as_str().unwrap().to_owned()
    };
    assert!(unknown(&["40.006", "40.012"], "0\n", "v1,v2").starts_with("it drifts"));
    assert!(unknown(&["broken", "39.0"], "0\n", "v1,v2").contains("do not merge, build or repeat"));
    assert!(unknown(&["40.0", "40.0"], "1\n", "v1,v2").ends_with("do not move it"));
    assert!(unknown(&[], "1\n", "v1").ends_with("the pins moved it"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn numbers_agree_within_their_tolerance() {
    let (project, _) = history(&[]);
    project.set(
        "pr-set.json",
        &[&project.pin(1, "v1", &[("pin.h", "0.01\n")])],
    );
    let config = perplexity("['bare', 'pr']");
    for (tolerance, code) in [
        ("tolerance = 0.01", 0),
        ("tolerance = 0.009", 1),
        ("relative_tolerance = 0.001", 0),
    ] {
        project.configure(&[&config.replace("tolerance = 0.01", tolerance)]);
        assert_eq!(
            compared(&project, "compare", code)["summary"],
            "each repeats exactly; PPL 40 → 40.01"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn bytes_are_compared_and_an_arm_without_a_repeatable_result_voids_it() {
    let project = Project::new();
    project.set(
        "pr-set.json",
        &[&project.pin(1, "v1", &[("src/scale.h", "changed\n")])],
    );
    let cases = [
        ("cat src/main.c", "same", 0, "each repeats exactly"),
        ("cat src/scale.h", "different", 1, "(22 bytes) → "),
        (
            "echo run >>runs; cat runs",
            "void",
            2,
            "bare v1 does not repeat",
        ),
        ("true", "void", 2, "printed nothing"),
        ("echo same; false", "void", 2, "exited with 1"),
    ];
    for (script, result, code, words) in cases {
        let compare = format!(
            "[[compare]]\nname = 'text'\ngate = 'cpu'\narms = ['bare', 'pr']\nrun = '{script}'\n"
        );
        project.configure(&[&gate("cpu", "", &[("build", "true")]), &compare]);
        let run = compared(&project, "compare", code);
        assert_eq!(run["result"], result);
        assert!(run["summary"].as_str().unwrap().contains(words), "{run}");
    }
}

#[test]
fn a_comparison_that_cannot_start_is_not_a_pass() {
    let project = Project::new();
    project.configure(&[&perplexity("['target', 'pr']")]);
    assert_eq!(
        compared(&project, "compare", 2)["summary"],
        "there is no target's set to compare with"
    );
    project
        .run("compare --only speed")
        .refuses("choose from: perplexity");
    project.configure(&[
        &perplexity("['bare', 'pr']").replace("name = 'cpu'", "name = 'cpu'\nneeds = ['gpu']")
    ]);
    assert_eq!(compared(&project, "compare", 2)["result"], "deferred");
}
