//! What makes a gate pass, fail or wait.

use serde_json::json;

use super::project::{BUILD, COUNTED, Project, gate};

fn build_and_test() -> String {
    gate("cpu", "", &[("build", BUILD), ("unit", "build/bin/unit")]) + COUNTED
}

#[test]
#[ignore = "needs bubblewrap"]
fn pins_that_merge_cleanly_and_do_not_compile_are_named() {
    let project = Project::new();
    let widens = project.pin(
        1,
        "v1",
        &[
            ("src/scale.h", "int scale(int value, int by);\n"),
            (
                "src/scale.c",
                "int scale(int value, int by) { return value * by; }\n",
            ),
            (
                "src/main.c",
                "#include <stdio.h>\nint main(void) { puts(\"1/1 tests passed\"); }\n",
            ),
        ],
    );
    let calls = project.pin(
        2,
        "v1",
        &[(
            "src/extra.c",
            "#include \"scale.h\"\nint extra(void) { return scale(1); }\n",
        )],
    );
    project.configure(&[&build_and_test()]);
    for alone in [&widens, &calls] {
        project.set("pr-set.json", &[alone]);
        let steps = &project.run("verify").gates(0)[0]["steps"];
        assert_eq!(steps[1]["count"], json!({"passed": 1, "total": 1}));
    }

    project.set("pr-set.json", &[&widens, &calls]);
    project.run("sim").json(0);
    let steps = project.run("verify").gates(1)[0]["steps"].take();
    assert_eq!(steps.as_array().unwrap().len(), 1);
    let failure = &steps[0]["failure"];
    assert!(
        failure["first_error"]
            .as_str()
            .unwrap()
            .contains("too few arguments")
    );
    assert_eq!(
        (&failure["path"], &failure["line"], &failure["pins"]),
        (&json!("src/extra.c"), &json!(2), &json!(["upstream#2"]))
    );
    let table = project.run("verify --format markdown").stdout;
    assert!(
        table.contains("src/extra.c") && table.contains("too few arguments"),
        "{table}"
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
#[ignore = "needs bubblewrap"]
fn exit_zero_with_nothing_run_fails() {
    let project = Project::new();
    let cases = [
        ("echo 0/0 tests passed", "ran no cases"),
        ("echo skipping: no device", "printed no count"),
        ("echo 2/3 tests passed", "passed 2/3"),
        ("echo 3/3 tests passed; exit 4", "exited with 4"),
        ("false; echo 3/3 tests passed", "exited with 1"),
    ];
    let gates = cases.map(|(script, reason)| gate(reason, "", &[("unit", script)]) + COUNTED);
    project.configure(&[&gates.concat()]);
    let gates = project.run("verify").gates(1);
    for (index, (_, reason)) in cases.iter().enumerate() {
        assert_eq!(gates[index]["status"], "failed");
        assert_eq!(gates[index]["steps"][0]["failure"]["reason"], *reason);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_gate_that_this_machine_cannot_run_is_deferred_and_never_passed() {
    let project = Project::new();
    project.configure(&[
        &gate("cpu", "", &[("build", "true")]),
        &gate("cuda", "needs = ['gpu']", &[("build", "false")]),
    ]);
    let report = project.run("verify").json(2);
    let cuda = &report["verify"]["gates"][1];
    assert_eq!(
        (&report["ok"], &cuda["status"], &cuda["reason"]),
        (&json!(false), &json!("deferred"), &json!("needs gpu"))
    );
    assert!(
        report["verify"]["not_covered"][0]
            .as_str()
            .unwrap()
            .contains("cuda")
    );

    assert_eq!(
        project.run("verify --have gpu").gates(1)[1]["status"],
        "failed"
    );
    let narrowed = project.run("verify --gate cpu").json(0);
    assert!(
        narrowed["verify"]["not_covered"]
            .to_string()
            .contains("cuda")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn each_tag_is_built_once_for_each_tree_and_gate() {
    let project = Project::new();
    project.commit(
        "Break",
        &[("src/scale.c", "int scale(int value) { return value; }\n")],
    );
    project.git(&["tag", "v2"]);
    project.configure(&[&build_and_test()]);
    let seen = |line: &str| {
        let gates = project.run(line).gates(1);
        [0, 1].map(|index| {
            format!(
                "{} {}",
                gates[index]["status"].as_str().unwrap(),
                gates[index]["remembered"]
            )
        })
    };
    assert_eq!(
        seen("verify --tags v1,v2"),
        ["passed false", "failed false"]
    );
    assert_eq!(seen("verify --tags v1,v2"), ["passed true", "failed true"]);
    assert_eq!(
        seen("verify --tags v1,v2 --fresh"),
        ["passed false", "failed false"]
    );
    project.configure(&[&build_and_test().replace("cc ", "cc -O0 ")]);
    assert_eq!(
        seen("verify --tags v1,v2"),
        ["passed false", "failed false"]
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_cache_holds_only_what_these_pins_or_the_accepted_set_wrote() {
    let project = Project::new();
    let [accepted, stranger, other] =
        [1, 2, 3].map(|number| project.pin(number, "v1", &[(&format!("by-{number}"), "")]));
    let script = "cp by-* $PINSET_BUILD_CACHE; echo $(ls $PINSET_BUILD_CACHE); false";
    project.configure(&[&gate("cpu", "", &[("build", script)])]);
    project.set("target.json", &[&accepted]);
    let cached = |pin: &str| {
        project.set("pr-set.json", &[pin]);
        project.run("verify --fresh --against target.json").gates(1)[0]["steps"][0]["failure"]["excerpt"].take()
    };
    assert_eq!(cached(&accepted), "by-1");
    assert_eq!(cached(&stranger), "by-1 by-2");
    assert_eq!(cached(&other), "by-1 by-3");
    assert_eq!(cached(&accepted), "by-1");
}

#[test]
fn a_set_that_does_not_merge_is_not_built() {
    let project = Project::new();
    let [one, other] = [1, 2].map(|number| {
        project.pin(
            number,
            "v1",
            &[("src/scale.h", &format!("int v{number};\n"))],
        )
    });
    project.set("pr-set.json", &[&one, &other]);
    project.configure(&[&gate("cpu", "", &[("build", "true")])]);
    let run = &project.run("verify").gates(1)[0];
    assert_eq!(
        (&run["reason"], &run["steps"]),
        (&json!("upstream#2 does not merge"), &json!([]))
    );
}

#[test]
fn nothing_passes_for_want_of_a_gate() {
    let project = Project::new();
    project.configure(&[]);
    project.run("verify").refuses("[[gate]]");
    project.run("compare").refuses("[[compare]]");
    project.configure(&[&build_and_test()]);
    project.run("verify --gate gpu").refuses("choose from: cpu");
    project.configure(&[&build_and_test().replace("(\\d+)/(\\d+)", "all")]);
    project.run("verify").refuses("pinset.toml:10:");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_table_names_the_tree_the_device_and_a_commit_that_holds_the_set() {
    let project = Project::new();
    project.configure(&[&gate("cpu", "", &[("build", "true")])]);
    let head = project.commit("Add the set", &[("pr-set.json", r#"{"prs": []}"#)]);
    let tree = project.git(&["rev-parse", "v1^{tree}"]);
    let table = || {
        let mut pinset = project.isolated(env!("CARGO_BIN_EXE_pinset"));
        pinset.env("PINSET_CACHE_DIR", project.path("cache"));
        pinset.args("verify -C clone --offline --config pinset.toml --tags v1".split(' '));
        let output = pinset.args(["--format=markdown", "--device=rig"]).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let cells = format!("| `{:.7}` | `{:.7}` | rig |", head, tree);
    assert!(table().contains(&cells), "{}", table());
    project.write("clone/pr-set.json", r#"{"prs": [ ]}"#);
    let edited = table();
    assert!(edited.contains(&tree[..7]) && !edited.contains(&head[..7]));
}
