//! The feature matrix, with the `llama.cpp` preset's kinds and made-up programs that print alike.

use serde_json::{Value, json};

use super::project::{Project, gate};

const PRESET: &str = "preset = 'llama.cpp'\n";
const INSTALL: &[(&str, &str)] = &[(
    "build",
    "mkdir build; cp -r tools build/bin; chmod +x build/bin/*",
)];

const ARCHS: &str = r#"#!/bin/sh
test "$1 $3 $4" = "-a -s 1234" || exit 9
echo '|     Model arch.|Device|Config|NMSE|Roundtrip|'
echo '|       another|  CPU| Dense|  OK (0)|  OK|'
if test -e "archs/$2"; then printf '|  %s|  CPU|  MoE|  \033[1;32mOK\033[0m (0)|  SKIP|\n' "$2"; fi
if test "$2" != excluded; then printf '|  %s|  Meta|  MoE|  \033[1;33mSKIP\033[0m |  SKIP|\n' "$2"; fi
"#;
const OPS: &str = "#!/bin/sh\necho \"  $#/$# tests passed\"\n";
const MTMD: &str = "#!/bin/sh\ntest $1 = test_projector_registry && echo 'assertions : 12'\n";

/// Upstream has the programs and the architecture `old`; the one pin adds `new`.
fn project() -> Project {
    let project = Project::new();
    project.commit(
        "Add tools",
        &[
            ("tools/test-llama-archs", ARCHS),
            ("tools/test-backend-ops", OPS),
            ("tools/test-mtmd-impl", MTMD),
            ("archs/old", ""),
        ],
    );
    project.git(&["tag", "-f", "v1"]);
    project.set(
        "pr-set.json",
        &[&project.pin(1, "v1", &[("archs/new", "")])],
    );
    project
}

pub fn feature(check: Value) -> Value {
    json!({"owner": "upstream#1", "checks": [check]})
}

/// `feature: status, evidence` for each probe.
pub fn lines(gate: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let features = gate["features"].as_array().unwrap().iter();
    let probes = features.flat_map(|feature| {
        feature["probes"]
            .as_array()
            .unwrap()
            .iter()
            .map(move |probe| (feature, probe))
    });
    probes
        .map(|(feature, probe)| {
            format!(
                "{}: {}, {}",
                text(&feature["name"]),
                text(&probe["status"]),
                text(&probe["evidence"])
            )
        })
        .collect()
}

#[test]
#[ignore = "needs bubblewrap"]
fn each_kind_shows_its_evidence_and_gpu_probes_wait_for_a_gpu_gate() {
    let project = project();
    project.manifest(json!({
        "arch": feature(json!({"kind": "arch", "arch": "new"})),
        "op": feature(json!({"kind": "backend-op", "op": "ADD"})),
        "params": feature(json!({"kind": "backend-op", "op": "ADD", "params": "a b; exit 1 $(false) {op}"})),
        "vision": feature(json!({"kind": "mtmd", "projector": "*"})),
    }));
    project.configure(&[
        PRESET,
        &gate("cpu", "", INSTALL),
        &gate("cuda", "needs = ['gpu']", INSTALL),
    ]);

    let verify = project.run("verify --have gpu").json(0)["verify"].take();
    let (arch, vision) = ("arch: passed, 1/2 rows ok", "vision: passed, 12/12 passed");
    assert_eq!(
        lines(&verify["gates"][0]),
        [
            arch,
            "op: deferred, needs gpu",
            "params: deferred, needs gpu",
            vision
        ]
    );
    assert_eq!(
        lines(&verify["gates"][1]),
        [
            arch,
            "op: passed, 3/3 passed",
            "params: passed, 5/5 passed",
            vision
        ]
    );
    assert_eq!(verify["not_covered"], json!([]));
    assert_eq!(
        verify["unchecked"],
        json!([{"pin": "upstream#9", "reason": "needs another machine"}])
    );

    let on_cpu = project.run("verify --gate cpu").json(0);
    assert_eq!(
        on_cpu["verify"]["not_covered"][0],
        "No gate ran every check of: op, params."
    );
    assert_eq!(
        lines(&project.run("verify --gate cpu --only arch").gates(0)[0]),
        [arch]
    );
    project
        .run("verify --only arc")
        .refuses("there is no feature \"arc\"");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_probe_that_shows_nothing_fails_the_gate() {
    let project = project();
    project.manifest(json!({
        "a": feature(json!({"kind": "arch", "arch": "excluded"})),
        "b": feature(json!({"kind": "arch", "arch": "skipped"})),
        "c": feature(json!({"kind": "arch", "arch": ".*"})),
        "d": feature(json!({"kind": "arch"})),
        "e": feature(json!({"kind": "unheard-of"})),
        "f": {"owner": null, "checks": []},
    }));
    project.configure(&[PRESET, &gate("cpu", "", INSTALL)]);
    assert_eq!(
        lines(&project.run("verify").gates(1)[0]),
        [
            "a: failed, ran no cases",
            "b: failed, none of 1 rows is ok",
            "c: failed, none of 1 rows is ok",
            "d: failed, unproven: the check has no \"arch\"",
            "e: failed, unproven: no [probe] table declares this kind",
            "f: failed, unproven",
        ]
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_missing_program_fails_unless_the_gate_declares_that_it_lacks_it() {
    let project = project();
    project.manifest(json!({"penalty": feature(json!({"kind": "served", "field": "penalty"}))}));
    project.configure(&[
        "[probe.served]\ncommand = ['sh', '{bin}/server', '{field}']\ncount = '{field} held (\\d+)'\n",
        &gate("full", "", INSTALL),
        &gate("slim", "lacks = ['server']", INSTALL),
        &gate("with server", "", &[INSTALL[0], ("server", "echo 'echo $1 held 2' >build/bin/server; chmod +x build/bin/server")]),
    ]);
    let gates = project.run("verify").gates(1);
    assert_eq!(
        [0, 1, 2].map(|index| gates[index]["status"].clone()),
        ["failed", "passed", "passed"]
    );
    assert_eq!(
        lines(&gates[0]),
        ["penalty: failed, server is missing from build/bin"]
    );
    assert_eq!(
        lines(&gates[1]),
        ["penalty: deferred, this gate lacks server"]
    );
    assert_eq!(lines(&gates[2]), ["penalty: passed, 2/2 passed"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_new_features_probe_is_tried_on_the_bare_tag() {
    let project = project();
    project.manifest(json!({
        "proves the pin": feature(json!({"kind": "arch", "arch": "new"})),
        "proves upstream": feature(json!({"kind": "arch", "arch": "old"})),
        "upstream's own": {"owner": null, "checks": [{"kind": "arch", "arch": "old"}]},
    }));
    project.configure(&[PRESET, &gate("cpu", "", INSTALL)]);
    let features = &project.run("verify --bare").gates(0)[0]["features"];
    let on_bare =
        [0, 1, 2].map(|index| features[index]["probes"][0]["passes_on_bare_tag"].as_bool());
    assert_eq!(on_bare, [Some(false), Some(true), None]);
}
