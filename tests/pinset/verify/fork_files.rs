//! `$PINSET_FORK`, and the fork's own matrix script.

use serde_json::{Value, json};

use super::features::{feature, lines};
use super::project::{Project, gate};

const PRESET: &str = "preset = 'llama.cpp'\n";
const SERVER: (&str, &str) = (
    "build",
    "mkdir -p build/bin; cp /bin/true build/bin/llama-server",
);
const MATRIX: &str = "matrix = ['python3', '{scripts}/feature_matrix.py']";

/// Has the interface of the fork's script. A check's `field` says what becomes of it.
const SCRIPT: &str = r#"
import argparse, json, os, sys

parser = argparse.ArgumentParser()
for flag in ("--build-dir", "--feature-checks", "--report"):
    parser.add_argument(flag, required=True)
parser.add_argument("--gpu", action="store_true")
args = parser.parse_args()
assert os.path.isdir(args.build_dir + "/bin")
rows: list[dict[str, object]] = []
for name, feature in json.load(open(args.feature_checks))["features"].items():
    fields = [check["field"] for check in feature["checks"]]
    if "crash" in fields:
        raise RuntimeError("the script is broken")
    if "forgotten" not in fields:
        waits = ["kernel"] * ("kernel" in fields and not args.gpu)
        problems = ["wrong token"] * ("broken" in fields)
        results = [f"{field!r} holds" for field in fields if field not in ["broken", *waits]]
        rows.append(dict(feature=name, owner=feature["owner"], results=results, problems=problems, deferred=waits))
ok = not any(row["problems"] for row in rows)
json.dump(dict(ok=ok, deferred=0, features=rows), open(args.report, "w"))
print("a table for people")
sys.exit(0 if ok else 1)
"#;

fn check(field: impl Into<Value>) -> Value {
    feature(json!({"kind": "penalize-prompt", "field": field.into()}))
}

fn with_script() -> Project {
    let project = Project::new();
    project.write("feature_matrix.py", SCRIPT);
    project
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_a_step_can_read_of_the_fork_is_read_only_and_part_of_the_key() {
    let project = Project::new();
    project.commit("Add", &[("ci/test.sh", "true"), (".gitignore", "secret")]);
    project.write("clone/secret", "key");
    let run =
        "sh $PINSET_FORK/ci/test.sh; ! touch $PINSET_FORK/ci/new; ! test -e $PINSET_FORK/secret";
    let narrow = format!("{run} && ! test -e $PINSET_FORK/src");
    project.configure(&[
        &gate("whole", "", &[("test", run)]),
        &gate("part", "fork_files = ['ci/']", &[("test", &narrow)]),
        &gate("none", "", &[("test", "! ls /pinset/f*")]),
    ]);
    let each = |key: &str, code| {
        let gates = project.run("verify").gates(code);
        json!([0, 1, 2].map(|index| &gates[index][key]))
    };
    assert_eq!(each("remembered", 0), json!([false, false, false]));
    assert_eq!(each("remembered", 0), json!([true, true, true]));
    project.write("clone/README", "unrelated");
    assert_eq!(each("remembered", 0), json!([false, true, true]));
    project.write("clone/ci/test.sh", "false");
    assert_eq!(each("status", 1), json!(["failed", "failed", "passed"]));
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn the_penalty_probe_runs_through_the_script_and_only_a_gate_may_excuse_a_missing_server() {
    let project = with_script();
    project.manifest(json!({"good": check("penalty"), "typed": check(3)}));
    let no_server = [("build", "mkdir -p build/bin")];
    project.configure(&[
        PRESET,
        &gate("full", "", &[SERVER]),
        &gate("slim", "lacks = ['llama-server']", &no_server),
        &gate("incomplete", "", &no_server),
        &gate("incomplete by script", MATRIX, &no_server),
    ]);
    let gates = project.run("verify").gates(1);
    assert_eq!(
        lines(&gates[0]),
        ["good: passed, 'penalty' holds", "typed: passed, 3 holds"]
    );
    assert_eq!(
        lines(&gates[1])[0],
        "good: deferred, this gate lacks llama-server"
    );
    for gate in [&gates[2], &gates[3]] {
        assert_eq!(
            lines(gate)[0],
            "good: failed, llama-server is missing from build/bin"
        );
    }

    project.manifest(json!({"bad": check("broken"), "worse": check("crash")}));
    let gates = project.run("verify --gate full").gates(1);
    assert_eq!(
        lines(&gates[0]),
        ["bad: failed, wrong token", "worse: failed, exited with 1"]
    );
    let crash = &gates[0]["features"][1]["probes"][0]["failure"]["excerpt"];
    assert!(crash.as_str().unwrap().contains("the script is broken"));
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_gate_hands_the_whole_matrix_to_the_script_and_trusts_no_silence() {
    let project = with_script();
    let kernel = feature(json!({"kind": "new to pinset", "field": "kernel"}));
    project.manifest(json!({"op": kernel, "good": check("x"), "lost": check("forgotten")}));
    let on_gpu = format!("{MATRIX}\nneeds = ['gpu']");
    project.configure(&[
        PRESET,
        &gate("cpu", MATRIX, &[SERVER]),
        &gate("cuda", &on_gpu, &[SERVER]),
    ]);
    let gates = project.run("verify --have gpu --only op,good").gates(0);
    let good = "good: passed, 'x' holds";
    assert_eq!(lines(&gates[0]), [good, "op: deferred, kernel"]);
    assert_eq!(lines(&gates[1]), [good, "op: passed, 'kernel' holds"]);
    assert_eq!(
        lines(&project.run("verify --gate cpu").gates(1)[0])[1],
        "lost: failed, unproven: the script reports nothing of it"
    );

    for (script, reason) in [
        ("", "wrote no report"),
        (
            &format!("{}sys.exit(3)", SCRIPT.replace("sys.exit", "")),
            "exited with 3",
        ),
    ] {
        project.write("feature_matrix.py", script);
        let gates = project.run("verify --gate cpu --only good").gates(1);
        assert_eq!(gates[0]["steps"][1]["failure"]["reason"], reason);
    }
}

#[test]
fn init_writes_gates_for_llama_cpp_that_verify_accepts() {
    let project = Project::new();
    let mut init = project.isolated(env!("CARGO_BIN_EXE_pinset"));
    init.env("PINSET_CACHE_DIR", project.path("cache"));
    let init = init.args("init -C clone --offline --print --preset llama.cpp".split(' '));
    project.configure(&[&String::from_utf8(init.output().unwrap().stdout).unwrap()]);
    project
        .run("verify --gate rocm")
        .refuses("choose from: cpu, cuda");
    let gates = project.run("verify --gate cuda-tests").gates(2);
    assert_eq!(gates[0]["reason"], "needs gpu");
}
