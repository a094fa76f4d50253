//! `pinset repin`: what it pushes, and all that it refuses to.

use super::{ROLLING, assert_says};
use crate::support::{FORK, Fixture, Pr, Run, SET, pin_file};

/// The fork pins its own branch `carried`, which `b5` breaks and the aged `b4` would mend.
fn mendable() -> (Fixture, Pr) {
    let world = Fixture::new();
    let carried = world.inserting(&world.fork, "carried");
    world.pin(&[&carried]);
    world.publish_the_breaking_pair();
    world.let_b4_age();
    (world, carried)
}

fn push(world: &Fixture, flags: &[&str]) -> Run {
    world
        .github
        .pinset()
        .run(&[&["repin", "--repo", FORK, "--push"], flags].concat())
}

#[track_caller]
fn assert_refuses(world: &Fixture, flags: &[&str], code: i32, why: &str) {
    let refs = world.refs();
    assert_says(&push(world, flags).expect(code).to_string(), &[why]);
    assert_eq!(world.refs(), refs);
}

#[test]
fn in_a_clone_it_shows_its_plan_and_acts_only_when_told() {
    let (world, carried) = mendable();
    let clone = world.fork.clone_out();
    let pinset = world.github.pinset().in_dir(clone.path());
    let on_b4 = || {
        pinset
            .run(&["sim", "--tags", "b4", "--format", "json"])
            .json()
    };
    let (refs, built) = (world.refs(), on_b4()["tags"][0]["tree"].clone());
    pinset.run(&["sim"]).expect(1);
    pinset
        .run(&["repin"])
        .expect(0)
        .says("src/b.c")
        .says("--push");
    assert_eq!(
        (world.refs(), clone.git(&["status", "--porcelain"])),
        (refs, String::new())
    );

    pinset.run(&["repin", "--push"]).expect(0);
    let head = world.fork.rev("carried");
    assert_eq!(world.fork.rev("carried^1"), carried.head);
    assert_eq!(clone.file(SET), pin_file(&[&carried.at(head)]));
    assert!(world.rolling_pulls().is_empty());
    pinset.run(&["sim"]).expect(0);
    assert_eq!(on_b4()["tags"][0]["tree"], built);
    assert_refuses(&world, &["-C", clone.dir()], 0, "No pin needs b4");
}

#[test]
fn it_does_not_push_to_a_strangers_branch() {
    let (world, _) = mendable();
    world.pin(&[&world.inserting(&world.contributor, "theirs")]);
    assert_refuses(
        &world,
        &[],
        1,
        "someone else's branch, in contributor/engine",
    );
    assert_refuses(&world, &[], 1, "repin.owners");

    world.configure("[repin]\nowners = ['Contributor']\n");
    push(&world, &[]).expect(0);
    assert!(
        world
            .contributor
            .contains("theirs", world.upstream.rev("b4"))
    );
}

#[test]
fn it_does_not_push_past_a_moved_head() {
    let (world, carried) = mendable();
    let [b1, b4, b5] = ["b1", "b4", "b5"].map(|tag| world.upstream.rev(tag));
    let on_the_pin = || world.fork.branch_off("carried", carried.head);
    let merged = |tag| {
        let text = world.upstream.read(tag, "src/b.c").unwrap();
        let text = text.replace("int b15;\n", "int b15;\nint inserted_by_carried;\n");
        on_the_pin().merge(tag).write("src/b.c", text)
    };
    for moved in [
        on_the_pin().write("src/more.c", "int more;\n"),
        world
            .fork
            .branch_off("carried", b1)
            .write("src/other.c", ""),
        merged(b4).write("src/smuggled.c", "int smuggled;\n"),
        merged(b5),
    ] {
        moved.commit("Merge b4 into carried");
        assert_refuses(&world, &[], 1, "its head has moved");
    }

    // The very merge that pinset would make holds nothing unreviewed, whoever made it.
    let same = merged(b4).commit("Catch up");
    push(&world, &[]).expect(0);
    assert_eq!(
        world.fork.read(ROLLING, SET),
        Some(pin_file(&[&carried.at(same)]))
    );
}

#[test]
fn it_does_not_push_if_the_head_moves_while_it_works() {
    let (world, _) = mendable();
    let hold = world.github.hold("/git-receive-pack");
    let pinset = world
        .github
        .pinset()
        .env("PINSET_GITHUB_GIT", world.github.site());
    let run = std::thread::spawn(move || pinset.run(&["repin", "--repo", FORK, "--push"]));
    hold.wait_until_reached();
    let theirs = world.fork.commit("carried", "Go on", &[("src/more.c", "")]);
    drop(hold);
    run.join().unwrap().expect(1).says("its head has moved");
    assert_eq!(world.fork.rev("carried"), theirs);
    assert!(world.rolling_pulls().is_empty());
}

#[test]
fn it_does_not_push_an_unaged_tag() {
    let world = Fixture::new();
    world.pin(&[&world.inserting(&world.fork, "carried")]);
    world.publish_the_breaking_pair();
    assert_refuses(&world, &[], 1, "it breaks on b5, which has not aged");
    assert_refuses(&world, &["--tags", "b4"], 2, "b4 is not the aged tag");
    world.configure("[base]\nmin_age = '1000h'\n");
    assert_refuses(&world, &[], 2, "no usable tag");
}

#[test]
fn a_real_conflict_a_closed_pull_request_and_a_refused_push_are_reported() {
    let (world, carried) = mendable();
    world
        .fork
        .refuse_pushes("refs/heads/*", "GH013: pushes need a signature");
    assert_refuses(&world, &[], 1, "GH013: pushes need a signature");
    world.upstream.pass_hours(24);
    assert_refuses(&world, &[], 1, "a real conflict with b5 in src/b.c");
    world.upstream.close_pull(carried.number);
    assert_refuses(&world, &[], 1, "not open");
}

#[test]
fn a_stack_moves_as_one_or_not_at_all() {
    let (world, parent) = mendable();
    let on_parent = |source: &crate::support::Hosted| {
        source.copy_objects_from(&world.fork);
        source
            .branch_off("child", parent.head)
            .write("src/child.c", "int built_on_the_parent;\n")
            .commit("Build on it");
        world.upstream.open_pull_from(source, "child", "master")
    };
    let child = on_parent(&world.fork);
    world.pin(&[&parent, &child]);
    world.fork.refuse_pushes("refs/heads/carried", "protected");
    assert_refuses(&world, &[], 1, "it stands on upstream#4");

    world.fork.refuse_pushes("nothing", "");
    push(&world, &[]).expect(0);
    assert_eq!(world.fork.rev("child^2"), world.fork.rev("carried"));
    assert_refuses(&world, &[], 0, "Proposed in");
    let number = world.rolling_pulls()[0].number.to_string();
    for command in ["sim", "audit"] {
        let run = world
            .github
            .pinset()
            .run(&[command, "--repo", FORK, "--pr", &number]);
        assert!(!run.expect(0).stdout.contains("stack-stale"));
    }
}

#[test]
fn a_repin_mends_a_contract_that_a_rename_broke() {
    let world = Fixture::new();
    world.configure("[contract]\nsymbol_prefixes = ['OP_']\n");
    world
        .fork
        .on("beta")
        .replace("src/b.c", "int b9;", "int OP_NEW;")
        .commit("Add an op");
    world.pin(&[&world.beta.at(world.fork.rev("beta"))]);
    let renamed = world
        .upstream
        .on("master")
        .rename("src/b.c", "src/ops.c")
        .commit("Rename");
    world.upstream.release("b4", renamed, 0);
    world.upstream.pass_hours(24);
    let pinset = world.github.pinset();
    pinset.run(&["sim", "--repo", FORK]).expect(1);
    push(&world, &[]).expect(0);
    world.fork.merge_pull(world.rolling_pulls()[0].number);
    pinset.run(&["sim", "--repo", FORK]).expect(0);
}

#[test]
fn a_drop_that_would_break_another_pin_is_not_proposed() {
    let world = Fixture::new();
    let Fixture { fork, upstream, .. } = &world;
    // Upstream takes the pin's lines, but not the attribute that lets the next pin merge.
    fork.on("taken")
        .write("src/taken.c", "int taken_by_upstream;\n")
        .write("src/.gitattributes", "c.c merge=union\n")
        .commit("Add it");
    let taken = upstream.open_pull_from(fork, "taken", "master");
    world.pin(&[&taken, &world.clashing]);
    let squash = upstream
        .on("master")
        .write("src/taken.c", "int taken_by_upstream;\n")
        .commit("Add it (#4)");
    upstream.release("b4", upstream.mark_merged(taken.number, squash), 0);
    upstream.pass_hours(24);
    assert_refuses(&world, &[], 1, "changing it would break upstream#3");
}

#[test]
fn the_rolling_pull_request_follows_the_set_and_never_overwrites_a_person() {
    let (world, carried) = mendable();
    push(&world, &[]).expect(0).says("Proposed in");
    assert_refuses(&world, &[], 0, "Proposed in");

    world.pin(&[&world.alpha, &carried]);
    push(&world, &[]).expect(0);
    let repinned = carried.at(world.fork.rev("carried"));
    assert_eq!(
        world.fork.rev(format!("{ROLLING}^")),
        world.fork.rev("master")
    );
    assert_eq!(
        world.fork.read(ROLLING, SET),
        Some(pin_file(&[&world.alpha, &repinned]))
    );
    assert_eq!(world.rolling_pulls().len(), 1);

    let own = world.fork.rev(ROLLING);
    world
        .fork
        .commit(ROLLING, "Repin 1 pin", &[("notes.md", "Reviewed.\n")]);
    assert_refuses(&world, &[], 1, "a commit that pinset did not make");
    world.fork.branch(ROLLING, own);

    world.pin(&[&world.alpha]);
    assert_refuses(&world, &[], 0, "nothing left to propose");
    assert!(!world.rolling_pulls()[0].open);

    world.pin(&[&carried]);
    world.configure("[repin]\nbranch = 'master'\n");
    assert_refuses(&world, &[], 1, "the default branch");
}

#[test]
fn a_pin_that_merges_cleanly_is_repinned_only_by_name() {
    let world = Fixture::new();
    assert_refuses(&world, &[], 0, "No pin needs b2");
    assert_refuses(&world, &["downstream#9"], 2, "no pin \"downstream#9\"");
    push(&world, &["#1"]).expect(0);
    assert_eq!(world.fork.rev("beta^2"), world.upstream.rev("b2"));
}

#[test]
fn a_pin_that_the_nightly_can_merge_is_not_pushed_to() {
    let world = Fixture::new();
    world.pin(&[&world.inserting(&world.fork, "carried")]);
    world.publish("b4", "int b15;\n", "int b15;\nint inserted_by_upstream;\n");
    world.upstream.pass_hours(24);
    assert_refuses(&world, &[], 0, "No pin needs b4");
}

#[test]
fn a_child_that_merges_cleanly_with_its_repinned_parent_is_repinned() {
    let world = Fixture::new();
    let Fixture { fork, beta, .. } = &world;
    fork.branch_off("child", beta.head)
        .write("src/child.c", "int built_on_beta;\n")
        .commit("Build on beta");
    let child = fork.open_pull("child", "beta");
    let b4 = world.publish("b4", "int b5;", "int b5 = 3;");
    world.upstream.pass_hours(24);
    fork.copy_objects_from(&world.upstream);
    let text = world.upstream.read(b4, "src/b.c").unwrap();
    let mended = fork
        .on("beta")
        .merge(b4)
        .write("src/b.c", text.replace("b5 = 3", "b5 = 5"))
        .commit("Merge b4 by hand");
    world.pin(&[&beta.at(mended), &child]);

    push(&world, &[]).expect(0);
    assert_eq!(
        [fork.rev("child^1"), fork.rev("child^2")],
        [child.head, mended]
    );
    assert_eq!(fork.pull(child.number).target, "beta");
}

#[test]
fn the_base_moves_so_that_the_diff_stays_the_pins_own() {
    let world = Fixture::new();
    let Fixture { fork, beta, .. } = &world;
    let own_diff = || {
        let range = format!("{}...beta", fork.pull(beta.number).target);
        fork.git(&["diff", "--name-only", &range])
    };
    let (before, master) = (own_diff(), fork.rev("master"));
    world.github.fail(
        &format!("PATCH /pulls/{}$", beta.number),
        1,
        crate::support::Fault::Status(422),
    );
    assert_says(
        &push(&world, &["#1"]).stdout,
        &["its base could not be moved"],
    );
    assert_ne!(own_diff(), before);

    // The next run finishes the job.
    push(&world, &[]).expect(0).says("pinset/base/b2");
    assert_eq!(own_diff(), before);
    assert_eq!(fork.rev("master"), master);
}
