//! The compile gate, on a small CMake project with the real compiler.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::project::{Files, Project, gate};

const CMAKE: &str = "cmake_minimum_required(VERSION 3.16)\nproject(tool C)\n\
                     add_compile_options(-Werror=deprecated-declarations)\n\
                     file(GLOB sources src/*.c)\nadd_library(tool ${sources})\n";
const SHAPE: &str = "struct shape { int width; };\n\n\n\n\nint area(struct shape *shape);\n";
const USES_SHAPE: &str =
    "#include \"shape.h\"\nint twice(struct shape *s) {\n  return area(s) + s->width;\n}\n";
const DATABASE: &str = "compile_commands = 'build/compile_commands.json'";
const CONFIGURE: &str = "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";

pub fn compile_gate(keys: &str, configure: &str) -> String {
    gate(
        "compile",
        &format!("{DATABASE}\n{keys}"),
        &[("configure", configure)],
    )
}

/// Pins stand on `v2`.
fn project() -> Project {
    let project = Project::new();
    let area = "#include \"shape.h\"\nint corners(struct shape *s) { return s ? 4 : 0; }\n";
    let files = [
        ("CMakeLists.txt", CMAKE),
        ("src/shape.h", SHAPE),
        ("src/corners.c", area),
    ];
    release(&project, "v2", &files);
    project.configure(&[&compile_gate("", CONFIGURE)]);
    project
}

/// Gives the commit that holds `files`. Others stand before and after it.
fn release(project: &Project, tag: &str, files: Files) -> String {
    project.commit(
        "Before",
        &[("src/scale.h", &format!("int scale(int); // before {tag}\n"))],
    );
    let commit = project.commit("The change (#7)", files);
    project.commit(
        "After",
        &[("src/scale.h", &format!("int scale(int); // after {tag}\n"))],
    );
    project.git(&["tag", tag]);
    commit
}

fn pinned(project: &Project, pins: &[Files]) {
    let numbered = pins.iter().zip(1..);
    let urls: Vec<_> = numbered
        .map(|(files, number)| project.pin(number, "v2", files))
        .collect();
    project.set(
        "pr-set.json",
        &Vec::from_iter(urls.iter().map(String::as_str)),
    );
}

#[track_caller]
fn run(project: &Project, flags: &str, code: i32) -> Value {
    project
        .run(&format!("verify --gate compile {flags}"))
        .gates(code)[0]
        .take()
}

#[track_caller]
fn first_error(project: &Project, tag: &str) -> Value {
    run(project, &format!("--tags {tag}"), 1)["compilation"]["compile_errors"][0].take()
}

#[track_caller]
fn counts(project: &Project, flags: &str) -> [u64; 2] {
    let run = run(project, flags, 0);
    ["affected", "remembered"].map(|key| run["compilation"][key].as_u64().unwrap())
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn an_error_is_traced_to_the_pin_and_to_the_commit_that_changed_a_declaration() {
    for (old, new, said) in [
        ("int width;", "int breadth;", "no member named"),
        (
            "shape *shape)",
            "shape *shape, int unit)",
            "too few arguments",
        ),
        (
            "int area",
            "__attribute__((deprecated)) int area",
            "is deprecated",
        ),
    ] {
        let project = project();
        pinned(
            &project,
            &[
                &[("src/other.c", "int other;\n")],
                &[("src/twice.c", USES_SHAPE)],
            ],
        );
        let breaking = release(&project, "v3", &[("src/shape.h", &SHAPE.replace(old, new))]);
        assert_eq!(counts(&project, "--tags v2"), [2, 0]);

        let error = first_error(&project, "v3");
        let place = ["tag", "unit", "path", "line", "pin"].map(|key| error[key].clone());
        assert_eq!(
            json!(place),
            json!(["v3", "src/twice.c", "src/twice.c", 3, "upstream#2"])
        );
        assert!(error["message"].as_str().unwrap().contains(said), "{error}");
        assert_eq!(error["cause"]["commits"][0]["sha"], breaking);

        let text = project
            .run("verify --gate compile --tags v3 --format markdown")
            .stdout;
        for shown in ["src/twice.c:3", &breaking[..7], "pinset export"] {
            assert!(text.contains(shown), "no {shown} in {text}");
        }
    }
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn two_pins_that_declare_one_name_are_blamed_together() {
    let project = project();
    let (first, last) = (
        format!("int sides;\n{SHAPE}"),
        format!("{SHAPE}long sides;\n"),
    );
    let between: Files = &[("src/twice.c", USES_SHAPE)];
    pinned(
        &project,
        &[
            &[("src/shape.h", &first)],
            between,
            &[("src/shape.h", &last)],
        ],
    );
    let error = first_error(&project, "v2");
    assert_eq!(
        [&error["path"], &error["pin"]],
        ["src/shape.h", "upstream#3"]
    );
    assert_eq!(error["cause"]["kind"], "pins");
    assert_eq!(error["cause"]["pins"], json!(["upstream#1"]));

    let all = run(&project, "--tags v2", 1)["compilation"]["compile_errors"].take();
    assert_eq!(
        [&all[0]["unit"], &all[1]["unit"]],
        ["src/corners.c", "src/twice.c"]
    );
    let text = project
        .run("verify --gate compile --tags v2 --format markdown")
        .stdout;
    assert_eq!(text.matches("conflicting types").count(), 1, "{text}");
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_header_that_a_pin_changes_is_checked_where_upstream_newly_uses_it() {
    let project = project();
    pinned(
        &project,
        &[&[("src/shape.h", &SHAPE.replace("width", "breadth"))]],
    );
    let breaking = release(&project, "v3", &[("src/twice.c", USES_SHAPE)]);
    let error = first_error(&project, "v3");
    assert_eq!(
        [&error["path"], &error["pin"]],
        ["src/twice.c", "upstream#1"]
    );
    assert_eq!(error["cause"]["commits"][0]["sha"], breaking);
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_pin_that_never_compiled_is_not_blamed_on_upstream() {
    let project = project();
    pinned(
        &project,
        &[&[("src/twice.c", &USES_SHAPE.replace("width", "depth"))]],
    );
    release(
        &project,
        "v3",
        &[("src/shape.h", &format!("{SHAPE}int more;\n"))],
    );
    let error = first_error(&project, "v3");
    assert_eq!(error["pin"], "upstream#1");
    assert_eq!(
        [&error["cause"]["commits"], &error["cause"]["untraced"]],
        [&json!([]); 2]
    );
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn an_error_of_the_bare_tag_is_no_failure_of_the_set_and_hides_none() {
    let project = project();
    let header = format!("{SHAPE}int more;\n");
    let broken = "#include \"shape.h\"\nint corners(void) { return nothing; }\n";
    release(&project, "v3", &[("src/corners.c", broken)]);
    pinned(
        &project,
        &[&[("src/shape.h", &header), ("src/twice.c", USES_SHAPE)]],
    );
    let passed = run(&project, "--tags v3", 0);
    assert_eq!(
        passed["compilation"]["failing_upstream"],
        json!(["src/corners.c"])
    );

    // With nothing else to check, nothing is proved.
    pinned(&project, &[&[("src/shape.h", &header)]]);
    assert_eq!(run(&project, "--tags v3", 2)["status"], "deferred");

    pinned(
        &project,
        &[&[("src/shape.h", &format!("{SHAPE}int more = less;\n"))]],
    );
    assert_eq!(first_error(&project, "v3")["path"], "src/shape.h");
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_tree_that_cannot_be_configured_never_passes() {
    let project = project();
    let fetches = "file(DOWNLOAD http://127.0.0.1:9/x x STATUS got)\n\
                   if(NOT got MATCHES \"^0;\")\n  message(FATAL_ERROR \"no network\")\nendif()\n";
    for lines in ["message(FATAL_ERROR \"no network\")\n", fetches] {
        pinned(
            &project,
            &[&[("CMakeLists.txt", &format!("{CMAKE}{lines}"))]],
        );
        let failed = run(&project, "--tags v2", 1);
        assert!(
            failed["steps"][0]["failure"]
                .to_string()
                .contains("no network"),
            "{failed}"
        );
    }

    pinned(&project, &[&[("src/twice.c", USES_SHAPE)]]);
    let writes = |text| format!("mkdir build; echo '{text}' >build/compile_commands.json");
    for (keys, step, said) in [
        ("timeout = '1s'", "sleep 60".into(), "time"),
        ("", "true".into(), "left no build/compile_commands.json"),
        ("", writes("[{"), "is no compilation database"),
        ("", writes("[]"), "lists no source file"),
        (
            "programs = ['no-such-tool']",
            CONFIGURE.into(),
            "needs no-such-tool",
        ),
    ] {
        project.configure(&[&compile_gate(keys, &format!("{step} "))]);
        let deferred = run(&project, "--tags v2", 2);
        assert!(
            deferred["reason"].as_str().unwrap().contains(said),
            "{deferred}"
        );
    }
}

/// Makes `cc` in the folder `tools` a script that begins with `first`.
fn install_compiler(project: &Project, first: &str) {
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *-fsyntax-only*) {first};; esac\nexec /usr/bin/cc \"$@\"\n"
    );
    project.write("tools/bin/cc", &script);
    let runnable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.path("tools/bin/cc"), runnable).unwrap();
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_compiler_that_breaks_down_gives_no_answer_and_none_is_remembered() {
    let project = project();
    pinned(&project, &[&[("src/twice.c", USES_SHAPE)]]);
    for first in [
        "kill -SEGV $$",
        "echo 'src/twice.c:1:1: internal compiler error: in tsubst' >&2; exit 4",
        "echo 'cc1: out of memory allocating 65536 bytes' >&2; exit 1",
        "exit 1",
    ] {
        install_compiler(&project, first);
        for _ in 0..2 {
            let deferred = run(&project, "--tags v2 --toolchain tools", 2);
            let reason = deferred["reason"].as_str().unwrap();
            assert!(
                reason.starts_with("on src/twice.c, the compiler "),
                "{reason}"
            );
            assert_eq!(deferred["compilation"]["remembered"], 0);
        }
    }
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_result_is_remembered_until_a_header_a_flag_or_the_compiler_changes() {
    let project = project();
    pinned(&project, &[&[("src/twice.c", USES_SHAPE)]]);
    install_compiler(&project, "true");
    let on = |tag| counts(&project, &format!("--tags {tag} --toolchain tools"));
    assert_eq!(on("v2"), [1, 0]);
    release(&project, "v3", &[("README", "Text\n")]);
    assert_eq!(on("v3"), [1, 1]);
    release(
        &project,
        "v4",
        &[("src/shape.h", &format!("{SHAPE}int more;\n"))],
    );
    assert_eq!(on("v4"), [1, 0]);
    release(
        &project,
        "v5",
        &[("CMakeLists.txt", &CMAKE.replace("(-W", "(-DFLAG -W"))],
    );
    assert_eq!(on("v5"), [1, 0]);
    assert_eq!(on("v5"), [1, 1]);
    install_compiler(&project, ":");
    assert_eq!(on("v5"), [1, 0]);
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn errors_are_new_inherited_or_fixed_and_a_change_keeps_its_results_to_itself() {
    let project = project();
    let pin =
        |number, name: &str, text| project.pin(number, "v2", &[(&format!("src/{name}.c"), text)]);
    let (old, gone) = (
        pin(1, "old", "int old = a;\n"),
        pin(2, "gone", "int gone = b;\n"),
    );
    let (new, good) = (pin(3, "new", "int new = c;\n"), pin(4, "twice", USES_SHAPE));
    project.set("target.json", &[&old, &gone]);
    project.set("pr-set.json", &[&old, &new, &good]);
    let found = run(&project, "--tags v2 --against target.json", 1)["compilation"].take();
    let standings = |key: &str| {
        let errors = found[key].as_array().unwrap().iter();
        let mut all: Vec<_> = errors
            .map(|error| format!("{} {}", error["path"], error["standing"]))
            .collect();
        all.sort();
        all.join(", ").replace('"', "")
    };
    assert_eq!(
        standings("compile_errors"),
        "src/new.c new, src/old.c inherited"
    );
    assert_eq!(standings("fixed"), "src/gone.c fixed");

    // The change's code configured that tree, so no other set takes its word.
    project.set("pr-set.json", &[&good]);
    assert_eq!(counts(&project, "--tags v2 --against target.json"), [1, 0]);
    assert_eq!(counts(&project, "--tags v2"), [1, 0]);
    project.set("pr-set.json", &[&good, &pin(5, "more", "int more;\n")]);
    assert_eq!(counts(&project, "--tags v2 --against target.json"), [2, 1]);
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_pin_that_only_changes_how_units_are_built_is_compiled_and_blamed() {
    for line in [
        "target_compile_definitions(tool PRIVATE corners=1)",
        "target_compile_options(tool PRIVATE --no-such-option)",
        "target_sources(tool PRIVATE old/broken.c)",
        "file(WRITE src/shape.h \"nope x;\")",
    ] {
        let project = project();
        project.commit("Keep an old file", &[("old/broken.c", "nope x;\n")]);
        project.git(&["tag", "-f", "v2"]);
        let comment = project.git(&["show", "v2:src/corners.c"]) + "\n// A comment.\n";
        pinned(
            &project,
            &[
                &[("CMakeLists.txt", &format!("{CMAKE}{line}\n"))],
                &[("src/corners.c", &comment)],
            ],
        );
        assert_eq!(first_error(&project, "v2")["pin"], "upstream#1", "{line}");
    }
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn a_file_is_found_through_a_unity_build_a_precompiled_header_a_link_or_a_probe() {
    let probe = "#if __has_include(\"own.h\")\n#error found\n#endif\nint user;\n";
    for (line, user, broken) in [
        (
            "set_target_properties(tool PROPERTIES UNITY_BUILD ON)",
            "int user;\n",
            "src/new.c",
        ),
        (
            "target_precompile_headers(tool PRIVATE src/scale.h)",
            "int user;\n",
            "src/scale.h",
        ),
        (
            "file(CREATE_LINK scale.h src/link.h SYMBOLIC)",
            "#include \"link.h\"\n",
            "src/scale.h",
        ),
        ("", probe, "src/own.h"),
    ] {
        let project = project();
        let line = line.replace("src/link.h", "${CMAKE_SOURCE_DIR}/src/link.h");
        project.commit(
            "Build so",
            &[
                ("CMakeLists.txt", &format!("{CMAKE}{line}\n")),
                ("src/user.c", user),
            ],
        );
        project.git(&["tag", "-f", "v2"]);
        pinned(&project, &[&[(broken, "nope x;\n")]]);
        assert_eq!(first_error(&project, "v2")["pin"], "upstream#1", "{line}");
    }
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn units_that_match_nothing_are_no_pass() {
    let project = project();
    project.configure(&[&compile_gate("units = ['source/**']", CONFIGURE)]);
    pinned(&project, &[&[("src/new.c", "nope x;\n")]]);
    assert_eq!(run(&project, "--tags v2", 2)["status"], "deferred");
}

#[test]
#[ignore = "needs bubblewrap and cmake"]
fn each_error_is_traced_to_its_own_commit_also_where_it_takes_two_pins() {
    let project = project();
    project.commit(
        "Add types",
        &[("src/types.h", "typedef int A;\ntypedef int B;\n")],
    );
    project.git(&["tag", "-f", "v2"]);
    pinned(
        &project,
        &[
            &[("src/first.h", "#include \"types.h\"\n")],
            &[("src/new.c", "#include \"first.h\"\nA a;\nB b;\n")],
        ],
    );
    let without_a = project.commit("Drop one", &[("src/types.h", "typedef int B;\n")]);
    let without_b = release(&project, "v3", &[("src/types.h", "\n")]);
    let errors = run(&project, "--tags v3", 1)["compilation"]["compile_errors"].take();
    let blamed = [0, 1].map(|index| errors[index]["cause"]["commits"][0]["sha"].clone());
    assert_eq!(json!(blamed), json!([without_a, without_b]));
}
