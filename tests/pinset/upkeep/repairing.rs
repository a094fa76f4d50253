//! Code that no longer compiles is repaired as the breaking change repaired its own, or handed to a tool.

use super::assert_says;
use super::compiling::world;
use super::fix::Morning;
use super::fix_in_the_app::{accept_commands, ask, start};
use crate::support::{Fixture, Run};

/// The header and a use of it, which upstream then turns into the second pair. The pin adds `own`.
fn breaking(before: [&str; 2], after: [&str; 2], own: &str) -> Fixture {
    let world = world();
    let unit = |name: &str, line: &str| {
        format!("#include \"api.h\"\nvoid {name}(struct job *job, int n) {{\n    {line}\n}}\n")
    };
    let release = |tag, [header, line]: [&str; 2]| {
        let files = [("src/api.h", header), ("src/use.c", &unit("theirs", line))];
        world.upstream.release(
            tag,
            world
                .upstream
                .commit("master", "Change the interface (#7)", &files),
            0,
        );
        world.upstream.pass_hours(24);
    };
    release("b4", before);
    let change = world.fork.branch_off("own", world.upstream.rev("b4"));
    change
        .write("src/own.c", unit("ours", own))
        .commit("Use it");
    world.pin(&[&world.fork.open_pull("own", "master")]);
    release("b5", after);
    world
}

fn renaming() -> Fixture {
    let before = ["struct job { int size; };\n", "job->size = 1;"];
    breaking(
        before,
        ["struct job { int length; };\n", "job->length = 1;"],
        "n = job->size + 2;",
    )
}

/// Upstream takes the member away, and leaves no example to follow.
fn removing() -> Fixture {
    let before = ["struct job { int size, gone_too; };\n", "n = 1;"];
    breaking(
        before,
        ["struct job { int length; };\n#define NEW\n", "n = 1;"],
        "n = job->gone_too + job->size;",
    )
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_edit_that_upstream_made_at_its_own_use_is_made_at_the_pins() {
    let (job, runs) = ("struct job { int size; };\n", "void run(int a, int b);\n");
    for (world, repaired) in [
        (renaming(), "n = job->length + 2;"),
        (
            breaking(
                [&format!("{job}{runs}"), "run(n, 3);"],
                [
                    &format!("{job}void run(int a, void *c, int b);\n"),
                    "run(n, 0, 3);",
                ],
                "run(n + 1,\n        4);",
            ),
            "run(n + 1, 0,\n        4);",
        ),
        (
            breaking(
                ["struct job { int file; };\n", "job->file = 1;"],
                [
                    "struct job { struct { int path; } file; };\n",
                    "job->file.path = 1;",
                ],
                "job->file = n;",
            ),
            "job->file.path = n;",
        ),
    ] {
        let morning = Morning::of(&world);
        assert_says(
            &morning.open(&[]).expect(0).stdout,
            &[
                "does not compile there",
                "repair (not sure): as upstream's",
                "src/use.c:3",
            ],
        );
        morning
            .fix(&["--continue", "--push"])
            .expect(0)
            .says("The set passes on b5");
        assert_says(&world.fork.read("own", "src/own.c").unwrap(), &[repaired]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_edit_that_the_pin_made_is_made_at_upstreams_new_use() {
    let world = world();
    let (upstream, unit) = (&world.upstream, |name, member| {
        format!(
            "#include \"api.h\"\nint {name}(struct job *job) {{\n    return job->{member};\n}}\n"
        )
    });
    let files = [
        ("src/api.h", "struct job { int size; };\n"),
        ("src/old.c", &unit("old", "size")),
    ];
    let start = upstream.release("b4", upstream.commit("master", "Add a job", &files), 0);
    let change = world
        .fork
        .branch_off("own", start)
        .replace("src/api.h", "size", "length");
    change
        .replace("src/old.c", "size", "length")
        .commit("Rename it");
    world.pin(&[&world.fork.open_pull("own", "master")]);
    upstream.pass_hours(1);
    upstream.release(
        "b5",
        upstream.commit(
            "master",
            "Use it",
            &[("src/new.c", &unit("new", "size + 1"))],
        ),
        0,
    );
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    assert_says(
        &morning.open(&[]).expect(0).stdout,
        &[
            "as the pin did at src/old.c:3",
            "+    return job->length + 1;",
        ],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hunk_that_only_uses_a_renamed_name_is_settled_if_it_then_compiles() {
    let world = world();
    let upstream = &world.upstream;
    let unit =
        |lines: &str| format!("#include \"api.h\"\nvoid work(struct job *job) {{\n{lines}}}\n");
    let files = [
        ("src/api.h", "struct job { int size, more; };\n"),
        ("src/use.c", &unit("    job->size = 1;\n")),
    ];
    let start = upstream.release("b4", upstream.commit("master", "Add a job", &files), 0);
    let own = unit("    job->size = 1;\n    job->more = job->size;\n");
    world
        .fork
        .branch_off("own", start)
        .write("src/use.c", own)
        .commit("Use it");
    world.pin(&[&world.fork.open_pull("own", "master")]);
    upstream.pass_hours(1);
    let renaming = upstream
        .on("master")
        .replace("src/api.h", "size", "length")
        .replace("src/use.c", "size", "length");
    upstream.release("b5", renaming.commit("Rename it"), 0);
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0);
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_eq!(
        world.fork.read("own", "src/use.c").unwrap(),
        unit("    job->length = 1;\n    job->more = job->length;\n")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_repair_that_does_not_end_in_a_compile_is_not_made() {
    let before = ["struct job { int size, gone_too; };\n", "job->size = 1;"];
    let world = breaking(
        before,
        ["struct job { int length; };\n", "job->length = 1;"],
        "n = job->size;\n    n = job->gone_too;",
    );
    let morning = Morning::of(&world);
    assert!(!morning.open(&[]).expect(1).stdout.contains("repair"));
    assert_eq!(
        morning.file("src/own.c"),
        world.fork.read("own", "src/own.c").unwrap()
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_app_offers_the_repair_of_a_set_that_only_fails_to_compile() {
    let world = renaming();
    let server = start(&world);
    let alert = world.fork.issues().remove(0);
    assert_says(
        &alert.body,
        &["+    n = job->length + 2;", "1 affected unit compiled"],
    );
    ask(
        &world,
        &server,
        alert.number,
        "maintainer",
        accept_commands(&alert.body)[0],
    );
    assert_says(
        &world.rolling_pulls()[0].body,
        &["repaired as upstream's", "src/use.c:3"],
    );
}

fn with_tool(world: &Fixture, script: &str, flags: &[&str]) -> (Morning, Run) {
    let morning = Morning::of(world);
    let counted = format!(
        r#"echo >>"$HOME/rounds"; round=$(wc -l <"$HOME/rounds"); cat >"$HOME/brief$round"; {script}"#
    );
    let run = morning.open(&[&["--tool", &counted], flags].concat());
    (morning, run)
}

fn home_file(morning: &Morning, name: &str) -> String {
    std::fs::read_to_string(morning.pinset.home().join(name)).unwrap()
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_tool_is_called_again_with_what_the_checks_found_and_its_work_is_marked() {
    let world = removing();
    let script = r#"if [ $round = 1 ]; then sed -i s/gone_too/length/ "$1"; else sed -i s/size/length/ "$1"; fi"#;
    let (morning, run) = with_tool(&world, script, &[]);
    assert_says(
        &run.expect(0).stdout,
        &["round 2", "src/own.c: edited by the tool"],
    );
    assert_says(
        &home_file(&morning, "brief2"),
        &["src/own.c:3", "no member named", "+#define NEW"],
    );
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_says(
        &world.fork.git(&["log", "-1", "--format=%b", "own"]),
        &["src/own.c: edited by a tool"],
    );
}

#[test]
fn a_tools_claims_count_for_nothing_and_it_cannot_hold_the_fix_up() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let (morning, lying) = with_tool(&world, "echo All resolved.", &[]);
    lying.expect(1).says("conflict markers");
    assert_eq!(home_file(&morning, "rounds").len(), 3);

    let (_, deleting) = with_tool(&world, r#"sed -i '/^<<<<<<</,/^>>>>>>>/d' "$1""#, &[]);
    assert_says(
        &deleting.stdout,
        &["Lines of the pin that are gone", "int b5 = 2;"],
    );

    let (morning, hanging) = with_tool(&world, "sleep 600", &["--tool-timeout", "1s"]);
    hanging.expect(1).says("The tool was stopped");
    assert_eq!(home_file(&morning, "rounds").len(), 1);

    // `timeout` makes a process group of its own, and the run ends only once its output is closed.
    let nested = "timeout 600 sh -c 'sleep 20; echo survived'; true";
    let (_, stopped) = with_tool(&world, nested, &["--tool-timeout", "1s"]);
    assert!(!stopped.expect(1).stdout.contains("survived"));
    let (_, late) = with_tool(&world, "(sleep 0.3; echo its last words) &", &[]);
    late.says("its last words");
}

#[test]
fn a_tool_loses_no_edit_and_its_own_commit_does_not_hide_it() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let morning = Morning::of(&world);
    morning.open(&[]).expect(1);
    std::fs::write(morning.work_tree.join("notes.txt"), "mine\n").unwrap();
    let tool = "rm notes.txt; sed -i '/^<<<<<<</,/^>>>>>>>/cint b5 = 2;' \"$1\"; git add -A; \
                git -c user.name=t -c user.email=t@localhost commit -qm Done";
    morning.fix(&["--tool", tool]).says("pinset/rescued/");
    let rescued = [
        "branch",
        "--format=%(refname)",
        "--list",
        "pinset/rescued/*",
    ];
    let branch = morning.clone.git(&rescued);
    let notes = morning.clone.git(&["show", &format!("{branch}:notes.txt")]);
    assert_eq!(notes, "mine");

    morning.fix(&["--continue", "--push"]).expect(0);
    let message = world.fork.git(&["log", "-1", "--format=%b", "beta"]);
    assert_says(&message, &["edited by a tool"]);
}

#[test]
fn only_the_users_own_settings_name_a_default_tool() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let mut morning = Morning::of(&world);
    morning
        .clone
        .git(&["config", "pinset.tool", "echo the clone"]);
    assert!(!morning.open(&[]).stdout.contains("the tool"));
    morning.fix(&["--abort"]).expect(0);
    let settings = morning.pinset.home().join("settings");
    std::fs::write(&settings, "[pinset]\ntool = echo my own\n").unwrap();
    morning.pinset = morning.pinset.env("GIT_CONFIG_GLOBAL", &settings);
    morning.open(&[]).says("my own");
    assert!(!morning.fix(&[]).stdout.contains("my own"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_count_that_both_sides_raised_is_recounted() {
    let world = world();
    let upstream = &world.upstream;
    let header = "enum op {\nOP_A,\nOP_B,\nOP_C,\nOP_D,\nOP_COUNT\n};\n";
    let unit = |count| {
        format!("#include \"ops.h\"\n_Static_assert(OP_COUNT == {count}, \"not {count}\");\n")
    };
    let start = upstream.commit(
        "master",
        "Add ops",
        &[("src/ops.h", header), ("src/ops.c", &unit(4))],
    );
    let own = world
        .fork
        .branch_off("own", upstream.release("b4", start, 0));
    own.replace("src/ops.h", "OP_A,", "OP_OURS,\nOP_A,")
        .write("src/ops.c", unit(5))
        .commit("Add ours");
    world.pin(&[&world.fork.open_pull("own", "master")]);
    upstream.pass_hours(1);
    let theirs = upstream
        .on("master")
        .replace("src/ops.h", "OP_D,", "OP_D,\nOP_THEIRS,");
    upstream.release(
        "b5",
        theirs.write("src/ops.c", unit(5)).commit("Add theirs"),
        0,
    );
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0).says("recounted");
    assert_eq!(morning.file("src/ops.c"), unit(6));
}
