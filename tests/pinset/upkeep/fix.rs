//! `pinset fix`: from a refused pin to a set that passes.

use std::path::PathBuf;

use super::assert_says;
use crate::support::{Fixture, Pinset, Pr, Repo, Run, SET, pin_file};

/// A maintainer's clone of the fork, on a morning when the nightly has failed.
pub struct Morning {
    pub clone: Repo,
    pub pinset: Pinset,
    pub work_tree: PathBuf,
}

impl Morning {
    pub fn of(world: &Fixture) -> Self {
        let clone = world.fork.clone_out();
        let pinset = world.github.pinset().in_dir(clone.path());
        Self {
            work_tree: pinset.home().join("mending"),
            clone,
            pinset,
        }
    }

    pub fn open(&self, flags: &[&str]) -> Run {
        let dir = self.work_tree.to_str().unwrap();
        self.fix(&[&["--worktree", dir], flags].concat())
    }

    pub fn fix(&self, flags: &[&str]) -> Run {
        self.pinset.run(&[&["fix"], flags].concat())
    }

    pub fn file(&self, path: &str) -> String {
        std::fs::read_to_string(self.work_tree.join(path)).unwrap()
    }

    /// Puts `lines` in place of the conflict in `src/b.c`.
    pub fn resolve(&self, lines: &str) {
        let conflict = regex::Regex::new("(?s)<<<<<<< .*>>>>>>> [^\n]*\n").unwrap();
        let text = self.file("src/b.c");
        assert!(conflict.is_match(&text), "{text}");
        let resolved = conflict.replace(&text, lines);
        std::fs::write(self.work_tree.join("src/b.c"), &*resolved).unwrap();
    }

    /// All that a user could notice of the clone.
    pub fn state(&self) -> [String; 5] {
        let git = |arguments: &[&str]| self.clone.git(arguments);
        [
            git(&["for-each-ref"]),
            git(&["status", "--porcelain", "--ignored", "--branch"]),
            git(&["worktree", "list", "--porcelain"]),
            git(&["config", "--local", "--list"]),
            self.clone.file(SET),
        ]
    }
}

impl Fixture {
    /// The aged `b4` rewrites the line that `beta` changes.
    pub fn refusing_beta(line: &str) -> Self {
        let world = Self::new();
        world.publish("b4", "int b5;", line);
        world.upstream.pass_hours(24);
        world
    }

    /// A pull request of the fork that is stacked on `beta`, and changes `old` in `src/b.c`.
    pub fn on_beta(&self, branch: &str, old: &str, new: &str) -> Pr {
        self.fork
            .branch_off(branch, self.beta.head)
            .replace("src/b.c", old, new)
            .commit("Build on beta");
        self.fork.open_pull(branch, "beta")
    }
}

#[test]
fn a_conflict_is_resolved_checked_pushed_and_carried_up_the_stack() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let Fixture { fork, beta, .. } = &world;
    let child = world.on_beta("child", "int b20;", "int b20 = 20;");
    world.pin(&[&world.alpha, beta, &child]);
    let morning = Morning::of(&world);
    let refs = world.refs();
    assert_says(
        &morning.open(&[]).expect(1).stdout,
        &[
            "Merging b4 into downstream#1",
            "Prepare b4",
            "src/b.c: conflict markers at line 5",
        ],
    );
    let state = morning.state();
    for (resolution, fault) in [
        (None, "conflict markers"),
        (Some("void b5() {\n"), "--no-verify"),
    ] {
        let marked = morning.file("src/b.c");
        resolution.inspect(|lines| morning.resolve(lines));
        morning.fix(&["--continue", "--push"]).expect(1).says(fault);
        assert_eq!(
            (morning.state(), world.refs()),
            (state.clone(), refs.clone())
        );
        std::fs::write(morning.work_tree.join("src/b.c"), marked).unwrap();
    }

    morning.resolve("int b5 = 5;\n");
    assert_says(
        &morning.fix(&["--continue", "--push"]).expect(0).stdout,
        &[
            "these lines of the pin, which were edited away",
            "int b5 = 2;",
            "int b5 = 3;",
            "merges on b4",
        ],
    );
    let parents = |branch| [1, 2].map(|parent| fork.rev(format!("{branch}^{parent}")));
    assert_eq!(parents("beta"), [beta.head, world.upstream.rev("b4")]);
    assert_eq!(parents("child"), [child.head, fork.rev("beta")]);
    let mended = [beta.at(fork.rev("beta")), child.at(fork.rev("child"))];
    assert_eq!(
        morning.clone.file(SET),
        pin_file(&[&world.alpha, &mended[0], &mended[1]])
    );
    let targets = [beta, &child].map(|pr| fork.pull(pr.number).target);
    assert_eq!(targets, ["pinset/base/b4", "beta"]);
    assert!(!morning.work_tree.exists());
    assert_eq!(
        morning
            .clone
            .git(&["for-each-ref", "refs/pinset", "refs/heads/pinset"]),
        ""
    );
    for command in ["sim", "audit"] {
        morning.pinset.run(&[command]).expect(0);
    }
}

#[test]
fn it_settles_what_the_nightly_would_and_works_offline_from_the_work_tree() {
    let world = Fixture::new();
    let Fixture { fork, upstream, .. } = &world;
    let inserting = |change: crate::support::repo::Change, name: &str| {
        change.replace("src/a.c", "int a15;\n", &format!("int a15;\nint {name};\n"))
    };
    let head = inserting(fork.on("beta"), "of_the_pin").commit("Insert");
    let beta = world.beta.at(head);
    world.pin(&[&beta]);
    inserting(upstream.on("master"), "of_upstream").commit("Insert");
    world.publish("b4", "int b5;", "int b5 = 3;");
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    morning
        .clone
        .git(&["fetch", "--quiet", "--tags", upstream.dir()]);
    let refs = world.refs();

    let flags = ["#1", "--offline", "--tags", "b4"];
    morning
        .open(&flags)
        .expect(1)
        .says("Settled as the nightly would");
    assert!(
        morning
            .file("src/a.c")
            .contains("int of_the_pin;\nint of_upstream;\n")
    );
    morning.resolve("int b5 = 5;\n");
    let inside = morning.pinset.clone().in_dir(morning.work_tree.join("src"));
    inside.run(&["fix"]).expect(0).says("+int b5 = 5;");
    inside
        .run(&["fix", "--continue"])
        .expect(0)
        .says("Not pushed yet");
    let commit = morning.clone.rev("pinset/fix/downstream-1");
    assert_eq!(morning.clone.file(SET), pin_file(&[&beta.at(commit)]));
    assert_eq!(world.refs(), refs);

    morning.fix(&["--push"]).expect(0);
    assert_eq!(fork.rev("beta"), commit);
}

#[test]
fn two_pins_that_conflict_are_stacked() {
    let world = Fixture::new();
    let Fixture { fork, beta, .. } = &world;
    fork.branch_off("rival", world.upstream.rev("b1"))
        .replace("src/b.c", "int b5;", "int b5 = 7;")
        .write("src/rival.c", crate::support::numbered_lines("rival", 5))
        .commit("Add a rival");
    let rival = fork.open_pull("rival", "master");
    world.pin(&[beta, &rival]);
    let morning = Morning::of(&world);
    morning
        .open(&[])
        .expect(1)
        .says("Merging downstream#1 into downstream#2");
    morning.resolve("int b5 = 2;\nint b5_of_rival = 7;\n");
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_eq!(
        [fork.rev("rival^1"), fork.rev("rival^2")],
        [rival.head, beta.head]
    );
    assert_eq!(fork.rev(fork.pull(rival.number).target), beta.head);
    morning.pinset.run(&["sim"]).expect(0);
}

#[test]
fn a_tag_that_has_not_aged_needs_a_further_flag() {
    let world = Fixture::new();
    world.pin(&[&world.clashing]);
    let morning = Morning::of(&world);
    let state = morning.state();
    morning.open(&[]).expect(0).says("once b3 has aged");
    morning.open(&["--onto", "b3"]).expect(2).says("--unaged");
    morning
        .fix(&["--continue"])
        .expect(2)
        .says("no fix is in progress");
    assert_eq!(morning.state(), state);
    morning
        .open(&["--onto", "b3", "--unaged"])
        .says("Merging b3 into upstream#3");
}

#[test]
fn a_branch_that_has_moved_is_not_pushed_to() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let morning = Morning::of(&world);
    morning.open(&[]).expect(1);
    world.fork.commit("beta", "Go on", &[("src/more.c", "")]);
    morning.resolve("int b5 = 5;\n");
    let refs = world.refs();
    morning
        .fix(&["--continue", "--push"])
        .expect(1)
        .says("its head has moved");
    assert_eq!(world.refs(), refs);
    let kept = morning.clone.read("pinset/fix/downstream-1", "src/b.c");
    assert!(kept.unwrap().contains("int b5 = 5;"));
}

#[test]
fn a_tool_gets_a_brief_and_its_result_is_checked_and_shown() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let morning = Morning::of(&world);
    let state = morning.state();
    let idle = r#"cat > "$HOME/brief"; echo "$* ${GH_TOKEN:-none}" > "$HOME/given"; exit 3"#;
    morning
        .open(&["--tool", idle])
        .expect(1)
        .says("The tool failed");
    let read = |name| std::fs::read_to_string(morning.pinset.home().join(name)).unwrap();
    assert_says(
        &read("brief"),
        &["<<<<<<<", "+int b5 = 2;", "Prepare b4", "+int b5 = 3;"],
    );
    assert_eq!(read("given"), "./src/b.c none\n");

    let keep_upstream =
        r#"sed -e '/^<<<<<<</d' -e '/^|||||||/,/^>>>>>>>/d' "$1" > new && mv new "$1""#;
    let run = morning.fix(&["--tool", keep_upstream]).expect(0);
    run.says("Lines of the pin that are gone")
        .says("Review this");
    assert_eq!(morning.clone.file(SET), state[4]);
}

#[test]
fn a_file_that_upstream_deleted_needs_a_decision() {
    let world = Fixture::new();
    let upstream = &world.upstream;
    upstream.release(
        "b4",
        upstream.on("master").remove("src/b.c").commit("Drop b"),
        0,
    );
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    morning
        .open(&[])
        .expect(1)
        .says("git rm")
        .says("int b5 = 2;");
    morning.fix(&["--continue"]).expect(1);
    Repo::at(&morning.work_tree).git(&["rm", "--quiet", "--force", "src/b.c"]);
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_eq!(world.fork.read("beta", "src/b.c"), None);
}

#[test]
fn a_pin_that_upstream_took_is_dropped_and_not_merged() {
    let world = Fixture::new();
    let Fixture {
        upstream, alpha, ..
    } = &world;
    upstream.release("b4", upstream.squash_pull(alpha.number), 0);
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    morning.open(&["upstream#1"]).expect(2).says("drop it");
    morning.open(&[]).expect(0).says("drop it");
    assert_eq!(morning.clone.file(SET), pin_file(&[&world.beta]));
    morning
        .pinset
        .run(&["audit", "--against", "HEAD"])
        .expect(0);
}

#[test]
fn work_that_followed_its_file_to_a_new_name_is_not_lost() {
    let world = Fixture::new();
    let Fixture { fork, upstream, .. } = &world;
    world.configure("[contract]\nsymbol_prefixes = ['OP_']\n");
    let with_op = fork.on("beta").replace("src/b.c", "int b9;", "int OP_NEW;");
    world.pin(&[&world.beta.at(with_op.commit("Add an op"))]);
    let renamed = upstream
        .on("master")
        .rename("src/b.c", "src/ops.c")
        .commit("Rename");
    upstream.release("b4", renamed, 0);
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    let shown = morning.open(&[]).expect(0).stdout;
    assert!(
        !shown.contains("gone") && !shown.contains("Put it back"),
        "{shown}"
    );
    assert!(morning.file("src/ops.c").contains("int OP_NEW;"));
    morning
        .fix(&["--continue", "--push"])
        .expect(0)
        .says("The set merges on b4");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_gate_can_stop_a_resolution_that_does_not_compile() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    world.configure(&crate::verify::project::gate(
        "cpu",
        "",
        &[("compile", "cc -c src/*.c")],
    ));
    let morning = Morning::of(&world);
    morning.open(&["--gate", "cpu"]).expect(1);
    let marked = morning.file("src/b.c");
    morning.resolve("int b5 = undeclared;\n");
    morning.fix(&["--continue"]).expect(1).says("a gate failed");
    std::fs::write(morning.work_tree.join("src/b.c"), marked).unwrap();
    morning.resolve("int b5 = 5;\n");
    morning.fix(&["--continue"]).expect(0).says("compile");
}

#[test]
fn a_proposal_takes_two_commands() {
    let world = Fixture::refusing_beta("long b5;");
    let morning = Morning::of(&world);
    let refs = world.refs();
    morning
        .open(&[])
        .expect(0)
        .says("tokens")
        .says("+long b5 = 2;");
    assert_eq!(world.refs(), refs);
    morning.fix(&["--continue", "--push"]).expect(0);
    assert!(
        world
            .fork
            .read("beta", "src/b.c")
            .unwrap()
            .contains("long b5 = 2;")
    );
    assert_says(
        &world.fork.git(&["log", "-1", "beta"]),
        &["src/b.c: tokens"],
    );
}
