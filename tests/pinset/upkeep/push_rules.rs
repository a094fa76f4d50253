//! One case for each way in which a mend could ship the wrong code, lose work or lose its place.

use super::fix::Morning;
use super::fix_in_the_app::{WIDENED, accept_commands, ask, start};
use super::{ROLLING, assert_says};
use crate::support::server::Server;
use crate::support::{FORK, Fixture, Pr, Repo, Run, SET, numbered_lines, pin_file};

const WITH_CONTRACT: &str = "[nightly]\ncontract = 'built-in'\n";

fn repin(world: &Fixture, flags: &[&str]) -> Run {
    world
        .github
        .pinset()
        .run(&[&["repin", "--repo", FORK, "--push"], flags].concat())
}

/// The alert's number, and the command that accepts its proposal.
fn offer(world: &Fixture) -> (u32, String) {
    let alert = world.fork.issues().remove(0);
    (alert.number, accept_commands(&alert.body)[0].into())
}

fn with_an_accepted_mend() -> (Fixture, Server) {
    let world = Fixture::refusing_beta(WIDENED);
    let server = start(&world);
    let (alert, accept) = offer(&world);
    ask(&world, &server, alert, "maintainer", &accept);
    assert!(world.rolling_pulls()[0].open);
    (world, server)
}

impl Fixture {
    /// The branch `rival` of the fork, which changes the line that `beta` does.
    fn branch_a_rival(&self, line: &str) {
        let rival = self.fork.branch_off("rival", self.upstream.rev("b1"));
        rival
            .replace("src/b.c", "int b5;", line)
            .write("src/rival.c", numbered_lines("rival", 5))
            .commit("Add a rival");
    }
}

#[test]
fn a_repinned_parent_keeps_its_pinned_commit_in_its_pull_request() {
    let world = Fixture::new();
    let Fixture { fork, beta, .. } = &world;
    let child = world.on_beta("child", "int b20;", "int b20 = 20;");
    world.pin(&[beta, &child]);
    repin(&world, &["#1"]).expect(0);
    assert_eq!(fork.pull(beta.number).target, "pinset/base/b2");
    world
        .github
        .pinset()
        .run(&["audit", "--repo", FORK])
        .expect(0);
}

#[test]
fn a_branch_does_not_swallow_a_pin_that_targets_it() {
    let world = Fixture::new();
    world.branch_a_rival("int b5;\n");
    world.fork.commit(
        "rival",
        "Leave the line",
        &[("src/b.c", &numbered_lines("b", 30))],
    );
    world.pin(&[&world.beta, &world.fork.open_pull("rival", "beta")]);
    let (morning, refs) = (Morning::of(&world), world.refs());
    let state = morning.state();
    morning.open(&["#1", "--onto", "#2"]).says("will not push");
    morning
        .fix(&["--continue", "--push"])
        .expect(1)
        .says("targets its branch");
    assert_eq!(
        (world.refs(), morning.clone.file(SET)),
        (refs, state[4].clone())
    );
}

#[test]
fn a_pull_request_that_is_open_upstream_gets_no_other_pins_work() {
    for is_pinned_there in [true, false] {
        let world = Fixture::new();
        let Fixture {
            fork,
            upstream,
            beta,
            ..
        } = &world;
        world.branch_a_rival("int b5 = 7;");
        let upstreams = upstream.open_pull_from(fork, "rival", "master");
        let rival = if is_pinned_there {
            upstreams
        } else {
            fork.open_pull("rival", "master")
        };
        world.pin(&[beta, &rival]);
        let morning = Morning::of(&world);
        morning
            .open(&[])
            .expect(1)
            .says("its pull request upstream");
        morning.resolve("int b5 = 2;\nint b5_of_rival = 7;\n");
        morning.fix(&["--continue", "--push"]).expect(0);
        let carry = super::carrying::the_carry(&world);
        assert_eq!(
            (fork.rev("rival"), morning.clone.file(SET)),
            (rival.head, pin_file(&[beta, &carry]))
        );
    }
}

#[test]
fn an_id_dies_with_what_it_merges() {
    let world = Fixture::refusing_beta(WIDENED);
    let server = start(&world);
    let (alert, accept) = offer(&world);
    let b4 = world.upstream.rev("b4");
    world.upstream.withdraw_release("b4");
    world.upstream.release(
        "b5",
        world.upstream.commit("master", "Go on", &[("NEWS", "")]),
        7,
    );
    let answer = ask(&world, &server, alert, "maintainer", &accept).unwrap();
    assert_says(&answer, &["b4, which is no release"]);
    assert!(!world.fork.contains("beta", b4));

    let world = Fixture::new();
    let Fixture {
        fork,
        beta,
        clashing,
        ..
    } = &world;
    world.branch_a_rival(WIDENED);
    let rival = fork.open_pull("rival", "master");
    world.pin(&[&rival, beta, clashing]);
    let server = start(&world);
    let (alert, accept) = offer(&world);
    world.pin(&[beta, clashing]);
    let answer = ask(&world, &server, alert, "maintainer", &accept).unwrap();
    assert_says(
        &answer,
        &["downstream#2, which the default branch does not list"],
    );
    assert_eq!(fork.rev("beta"), beta.head);

    // Nor is one offered on a pull request that would add that pin.
    let pr = world.propose("add-rival", &[&rival, beta]);
    let answer = ask(&world, &server, pr.number, "maintainer", "/pinset fix").unwrap();
    assert_says(&answer, &["the default branch does not list"]);
    assert!(accept_commands(&answer).is_empty());
}

#[test]
fn a_branch_that_lost_its_pinned_commit_does_not_get_it_back() {
    let world = Fixture::refusing_beta(WIDENED);
    let Fixture { fork, beta, .. } = &world;
    let pinned = beta.at(fork.commit("beta", "Add a secret", &[("secret", "")]));
    world.pin(&[&pinned]);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0);
    morning.fix(&["--continue"]).expect(0);
    fork.branch("beta", beta.head);
    morning
        .fix(&["--push"])
        .expect(1)
        .says("a force-push has taken its pinned commit");
    assert_eq!(
        (fork.rev("beta"), morning.clone.file(SET)),
        (beta.head, pin_file(&[&pinned]))
    );

    fork.branch("beta", pinned.head);
    morning.fix(&["--push"]).expect(0);
    assert_eq!(fork.rev("beta^1"), pinned.head);
    assert_eq!(
        morning.clone.file(SET),
        pin_file(&[&beta.at(fork.rev("beta"))])
    );
}

#[test]
fn the_app_only_carries_a_branch_outside_the_fork() {
    let world = Fixture::new();
    world.configure("[repin]\nowners = ['contributor']\n");
    world.pin(&[&world.clashing]);
    world.upstream.pass_hours(24);
    let server = start(&world);
    let answer = ask(
        &world,
        &server,
        world.beta.number,
        "maintainer",
        "/pinset fix",
    )
    .unwrap();
    assert_says(&answer, &["The App writes only to the fork"]);
    assert!(accept_commands(&answer).is_empty());
    let carry = answer
        .lines()
        .find(|line| line.starts_with("/pinset fix --carry "));
    ask(
        &world,
        &server,
        world.beta.number,
        "maintainer",
        carry.unwrap(),
    );
    let carry = super::carrying::the_carry(&world);
    assert_eq!(
        world.fork.read(super::ROLLING, SET),
        Some(pin_file(&[&carry]))
    );
    assert_eq!(world.contributor.rev("clashing"), world.clashing.head);
}

#[test]
fn a_rewound_branchs_head_never_gets_into_the_pin_file() {
    let world = Fixture::refusing_beta(WIDENED);
    let Fixture { fork, beta, .. } = &world;
    let pinned = beta.at(fork.commit("beta", "Add more", &[("more", "")]));
    world.pin(&[&pinned]);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0);
    fork.branch("beta", beta.head);
    world.pin(&[&world.alpha]);
    morning.fix(&["--continue", "--push"]).expect(1);
    assert_eq!(
        (fork.rev("beta"), morning.clone.file(SET)),
        (beta.head, pin_file(&[&pinned]))
    );
}

#[test]
fn a_command_that_was_edited_in_is_not_obeyed() {
    let world = Fixture::refusing_beta(WIDENED);
    let server = start(&world);
    let (alert, accept) = offer(&world);
    world.fork.edit_comment(
        world.fork.comment(alert, "maintainer", "/pinset help"),
        &accept,
    );
    server.settle(&world.github);
    assert_eq!(world.fork.rev("beta"), world.beta.head);

    let id = world
        .fork
        .comment(alert, "maintainer", &format!("Looks god.\n\n{accept}"));
    world
        .fork
        .edit_comment(id, &format!("Looks good.\n\n{accept}"));
    server.settle(&world.github);
    assert_eq!(world.fork.rev("beta^1"), world.beta.head);
}

#[test]
fn a_merge_in_which_the_resolver_loses_work_needs_a_person() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let resolver = "resolver = ['sh', '-c', 'git checkout --ours . && git add -A']";
    world.configure(&format!("{WITH_CONTRACT}{resolver}"));
    let work = "int b5 = the_work_of_the_pin();";
    let head = world
        .fork
        .on("beta")
        .replace("src/b.c", "int b5 = 2;", work)
        .commit("Work");
    world.pin(&[&world.beta.at(head)]);
    let refs = world.refs();
    assert_says(&repin(&world, &[]).expect(1).stdout, &["loses work"]);
    assert_eq!(world.refs(), refs);
    Morning::of(&world).open(&[]).says("Put it back").says(work);
}

#[test]
fn where_the_proposer_knows_better_than_the_resolver_its_result_is_shown() {
    const KINDS: &str = "src/kinds.h";
    let kinds = |more: &str| {
        format!("enum kind {{\n    KIND_A = 0,\n    KIND_B = 1,\n    KIND_C = 2,\n{more}}};\n")
    };
    let world = Fixture::new();
    let Fixture { fork, upstream, .. } = &world;
    let start = upstream.commit("master", "Add kinds", &[(KINDS, &kinds(""))]);
    fork.branch_off("kinds", start)
        .write(KINDS, kinds("    KIND_OURS = 3,\n"))
        .commit("Add a kind");
    world.pin(&[&fork.open_pull("kinds", "master")]);
    upstream.release(
        "b4",
        upstream.commit(
            "master",
            "Add one",
            &[(KINDS, &kinds("    KIND_THEIRS = 3,\n"))],
        ),
        0,
    );
    upstream.pass_hours(24);
    let refs = world.refs();
    repin(&world, &["#2"]).expect(1).says(KINDS);
    assert_eq!(world.refs(), refs);
    let morning = Morning::of(&world);
    morning.open(&["#2"]).expect(0).says("KIND_OURS = 4");
    assert_eq!(
        morning.file(KINDS),
        kinds("    KIND_THEIRS = 3,\n    KIND_OURS = 4,\n")
    );
}

#[test]
fn a_loss_is_shown_by_one_command_and_committed_only_by_the_next() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let (morning, refs) = (Morning::of(&world), world.refs());
    morning.open(&[]).expect(1);
    morning.resolve("int b5 = 5;\n");
    // A line that is only respaced is not lost.
    let edited = morning
        .file("src/beta.c")
        .replace("int beta2;\n", "")
        .replace("int beta3;", "int  beta3 ;");
    std::fs::write(morning.work_tree.join("src/beta.c"), edited).unwrap();
    let shown = morning
        .fix(&["--continue", "--push"])
        .expect(1)
        .says("int beta2;");
    assert!(!shown.stdout.contains("beta3"), "{shown}");
    assert_eq!(world.refs(), refs);
    morning.fix(&["--continue", "--push"]).expect(0);
}

#[test]
fn a_checkout_of_the_tag_is_no_resolution() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let (morning, refs) = (Morning::of(&world), world.refs());
    morning.open(&[]).expect(1);
    Repo::at(&morning.work_tree).git(&[
        "checkout",
        "--quiet",
        "--force",
        &world.upstream.rev("b4").to_string(),
    ]);
    morning
        .fix(&["--continue", "--push"])
        .expect(1)
        .says("conflict markers");
    assert_eq!(world.refs(), refs);
}

#[test]
fn an_edit_that_git_was_told_to_overlook_is_committed_too() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let world = Fixture::refusing_beta("int b5 = 3;");
        let morning = Morning::of(&world);
        morning.open(&[]).expect(1);
        morning.resolve("int b5 = 2;\nint b5_upstream = 3;\n");
        let tree = Repo::at(&morning.work_tree);
        tree.git(&["update-index", flag, "src/a.c"]);
        tree.write("src/a.c", tree.file("src/a.c") + "int overlooked;\n");
        morning.fix(&[]).says("int overlooked;");
        morning.fix(&["--continue", "--push"]).expect(0);
        let pushed = world.fork.read("beta", "src/a.c").unwrap();
        assert!(pushed.contains("int overlooked;"));
    }
}

#[test]
fn abort_keeps_a_persons_edits_commits_and_repositories() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let morning = Morning::of(&world);
    let rescued = |path: &str| -> Vec<String> {
        let branches = morning.clone.git(&[
            "for-each-ref",
            "--format=%(refname)",
            "refs/heads/pinset/rescued",
        ]);
        branches
            .lines()
            .filter_map(|branch| morning.clone.read(branch, path))
            .collect()
    };
    morning.open(&[]).expect(1);
    let tree = Repo::at(&morning.work_tree);
    morning.resolve("int b5 = committed;\n");
    tree.git(&["commit", "--quiet", "--all", "--message", "Resolve"]);
    let commit = tree.rev("HEAD");
    tree.git(&["checkout", "--quiet", "--detach", "HEAD^"]);
    tree.write("src/a.c", "int only_edited;\n");
    morning
        .fix(&["--abort"])
        .expect(0)
        .says(&commit.to_string()[..7]);
    assert!(
        rescued("src/b.c")
            .iter()
            .any(|text| text.contains("committed"))
    );
    assert!(rescued("src/a.c").contains(&"int only_edited;\n".into()));

    morning.open(&[]).expect(1);
    let inner = Repo::init(&morning.work_tree.join("vendor"), false);
    let commit = inner.commit("master", "Work", &[("work.c", "")]);
    morning.fix(&["--abort"]).expect(0).says("is kept");
    assert_eq!(inner.rev("master"), commit);
}

/// `b4` refuses `beta`, and the pin that is stacked on it rewrites one of its lines.
fn with_a_rewriting_child(upstreams_line: &str) -> (Fixture, Pr) {
    let (world, line) = (
        Fixture::refusing_beta(upstreams_line),
        "int a_line_of_the_parent;\n",
    );
    let fork = &world.fork;
    world.configure(WITH_CONTRACT);
    let beta = world
        .beta
        .at(fork.commit("beta", "Add more", &[("src/more.c", line)]));
    fork.branch_off("child", beta.head)
        .write("src/more.c", "double another(thing);\n")
        .commit("Rewrite");
    world.pin(&[&beta, &fork.open_pull("child", "beta")]);
    (world, beta)
}

#[test]
fn a_drop_that_a_merge_brings_out_is_in_the_plan_before_it_is_made() {
    let (world, beta) = with_a_rewriting_child(WIDENED);
    let morning = Morning::of(&world);
    let drop = "downstream#1: drop it in favour of";
    assert_says(&morning.open(&[]).expect(0).stdout, &[drop]);
    assert!(morning.clone.file(SET).contains(&beta.url()));
    morning
        .fix(&["--continue", "--push"])
        .expect(0)
        .says("The set merges");
    assert!(!morning.clone.file(SET).contains("/pull/1/"));
}

#[test]
fn a_drop_that_no_plan_foresaw_waits_for_another_command() {
    let (world, _) = with_a_rewriting_child("int b5 = 3;");
    let morning = Morning::of(&world);
    assert!(!morning.open(&[]).expect(1).stdout.contains("drop it"));
    morning.resolve("int b5 = 5;\n");
    morning
        .fix(&["--continue", "--push"])
        .expect(0)
        .says("drop it")
        .says("lacks these of downstream#1, in src/more.c")
        .says("int a_line_of_the_parent;");
    assert!(morning.clone.file(SET).contains("/pull/1/"));
    morning
        .fix(&["--continue", "--push"])
        .expect(0)
        .says("The set merges");
    assert!(!morning.clone.file(SET).contains("/pull/1/"));
}

#[test]
fn an_acceptance_outlives_the_database_and_what_is_pushed_on_top() {
    let (world, mut server) = with_an_accepted_mend();
    let Fixture {
        fork, alpha, beta, ..
    } = &world;
    let mended = pin_file(&[alpha, &beta.at(fork.rev("beta"))]);
    fork.commit("beta", "Go on", &[("src/more.c", "")]);
    repin(&world, &[]).expect(0).says("maintainer");

    server.kill();
    std::fs::remove_dir_all(server.data_dir()).unwrap();
    server.restart();
    world.github.set_webhook(&server.webhook());
    assert_says(
        &ask(&world, &server, beta.number, "maintainer", "/pinset repin").unwrap(),
        &["Proposed in"],
    );
    let [rolling] = &world.rolling_pulls()[..] else {
        panic!("one pull request was expected")
    };
    assert!(rolling.open);
    assert_eq!(fork.read(ROLLING, SET), Some(mended));
}

#[test]
fn a_lagging_api_closes_nothing() {
    let world = Fixture::new();
    let carried = world.inserting(&world.fork, "carried");
    world.pin(&[&carried]);
    world.publish_the_breaking_pair();
    world.let_b4_age();
    let not_found = format!("GET /repos/upstream/engine/pulls/{}$", carried.number);
    world.upstream.lag();
    repin(&world, &[]).expect(0);
    // The API has the old head, and then no pull request at all.
    repin(&world, &[]).expect(0).says("Proposed in");
    world
        .github
        .fail(&not_found, usize::MAX, crate::support::Fault::Status(404));
    repin(&world, &[]).says("Proposed in");
    assert!(world.rolling_pulls()[0].open);
}

#[test]
fn the_rolling_pull_request_keeps_a_persons_words_and_follows_the_default_branch() {
    let (world, _server) = with_an_accepted_mend();
    let (fork, old) = (&world.fork, world.rolling_pulls().remove(0));
    fork.retitle(old.number, "Wait for the release");
    fork.edit_body(
        old.number,
        &format!(
            "Checked on a GPU.\r\n{}",
            old.body.replace("src/b.c", "src/b.c (fine)")
        ),
    );
    fork.commit("main", "Move on", &[("NEWS", "")]);
    fork.set_default_branch("main");
    world
        .upstream
        .release("b5", world.upstream.squash_pull(world.alpha.number), 7);
    repin(&world, &[]).expect(0);
    let new = fork.pull(old.number);
    assert_eq!(
        (&*new.title, &*new.target),
        ("Wait for the release", "main")
    );
    assert_says(&new.body, &["Checked on a GPU.", "(fine)", "has its work"]);
}

#[test]
fn the_alert_stops_asking_for_a_pull_request_that_is_closed() {
    let (world, mut server) = with_an_accepted_mend();
    let asks = || {
        world.fork.issues()[0]
            .body
            .contains("for you to review and merge")
    };
    assert!(asks());
    world.fork.close_pull(world.rolling_pulls()[0].number);
    server.tick(&world.github);
    assert!(!asks());
}

#[test]
fn a_commit_on_top_of_a_mend_does_not_hide_it_and_is_not_pushed() {
    let world = Fixture::refusing_beta(WIDENED);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(0);
    morning.fix(&["--continue"]).expect(0);
    let branch = "pinset/fix/downstream-1";
    let (mend, more) = (
        morning.clone.rev(branch),
        morning.clone.commit(branch, "Follow up", &[("NEWS", "")]),
    );
    morning.fix(&["--push"]).expect(0).says("other commits");
    assert_eq!(
        [world.fork.rev("beta"), morning.clone.rev(branch)],
        [mend, more]
    );
}

#[test]
fn a_submodule_that_both_sides_moved_is_left_for_a_person() {
    let world = Fixture::new();
    let Fixture { fork, upstream, .. } = &world;
    let at = |repo: &Repo, branch: &str, parent, digit: &str| {
        let git = repo.open();
        let parent = git.find_commit(repo.rev(parent)).unwrap();
        let mut tree = git.treebuilder(Some(&parent.tree().unwrap())).unwrap();
        tree.insert("vendor", digit.repeat(40).parse().unwrap(), 0o160000)
            .unwrap();
        let (tree, who) = (
            git.find_tree(tree.write().unwrap()).unwrap(),
            parent.author(),
        );
        repo.branch(
            branch,
            git.commit(None, &who, &who, "Move it", &tree, &[&parent])
                .unwrap(),
        )
    };
    let start = at(upstream, "master", upstream.rev("master"), "1");
    at(fork, "vendor", start, "2");
    world.pin(&[&fork.open_pull("vendor", "master")]);
    upstream.release("b4", at(upstream, "master", start, "3"), 0);
    upstream.pass_hours(24);
    let morning = Morning::of(&world);
    morning.open(&[]).expect(1).says("vendor");
    let chosen = "2".repeat(40);
    Repo::at(&morning.work_tree).git(&[
        "update-index",
        "--cacheinfo",
        &format!("160000,{chosen},vendor"),
    ]);
    morning.fix(&["--continue", "--push"]).expect(0);
    assert!(fork.git(&["ls-tree", "vendor", "vendor"]).contains(&chosen));
}

#[test]
fn a_base_that_cannot_move_leaves_no_branch_and_is_no_success() {
    let world = Fixture::new();
    let child = world.on_beta("child", "int b20;", "int b20 = 20;");
    world.fork.stack(&[world.beta.number, child.number]);
    assert_says(&repin(&world, &["#1"]).expect(1).stdout, &["in a stack"]);
    assert_eq!(world.fork.find("pinset/base/b2"), None);
}

#[test]
fn in_a_clone_a_push_takes_the_clones_remote_and_not_the_token() {
    let world = Fixture::refusing_beta(WIDENED);
    let mut morning = Morning::of(&world);
    morning.pinset = morning.pinset.env("PINSET_GITHUB_GIT", world.github.site());
    morning.clone.git(&["config", "push.followTags", "true"]);
    morning.clone.git(&[
        "tag",
        "--annotate",
        "--message",
        "Mine",
        "private",
        &world.beta.head.to_string(),
    ]);
    morning.open(&[]).expect(0);
    morning.fix(&["--continue", "--push"]).expect(0);
    assert_eq!(world.fork.rev("beta^1"), world.beta.head);
    assert_eq!(
        (
            world.github.count("/git-receive-pack"),
            world.fork.find("private")
        ),
        (0, None)
    );
}

#[test]
fn a_repin_can_be_planned_offline() {
    let world = Fixture::new();
    let clone = world.fork.clone_out();
    clone.git(&[
        "fetch",
        "--quiet",
        "--tags",
        world.upstream.dir(),
        "refs/pull/1/head",
    ]);
    let pinset = world.github.pinset().in_dir(clone.path());
    world.github.take_requests();
    pinset
        .run(&["repin", "--offline", "#1"])
        .expect(0)
        .says("upstream merged into its branch");
    pinset.run(&["repin", "--offline", "--push"]).expect(2);
    assert!(world.github.requests().is_empty());
}

#[test]
fn bump_checks_that_its_commit_is_in_the_pull_request() {
    let world = Fixture::new();
    let Fixture {
        fork, alpha, beta, ..
    } = &world;
    let morning = Morning::of(&world);
    let bump = |pin: &Pr| morning.pinset.run(&["bump", "#1", &pin.head.to_string()]);
    bump(&beta.at(world.gamma.head))
        .expect(2)
        .says("neither in downstream#1 nor in the clone");
    assert_eq!(morning.clone.file(SET), pin_file(&[alpha, beta]));
    let pushed = beta.at(fork.commit("beta", "Go on", &[("NEWS", "")]));
    fork.commit("beta", "Go further", &[("MORE", "")]);
    assert_eq!(bump(&pushed).expect(0).stdout.lines().count(), 1);
    bump(&beta.at(morning.clone.commit("own", "Mine", &[("NEWS", "")])))
        .expect(0)
        .says("not in downstream#1 yet");
}

#[test]
fn an_open_rolling_pull_request_closes_once_its_tag_is_withdrawn() {
    let (world, mut server) = with_an_accepted_mend();
    world.upstream.withdraw_release("b4");
    server.tick(&world.github);
    assert!(!world.rolling_pulls()[0].open);
}

#[test]
fn a_pin_that_upstream_took_only_in_part_is_not_dropped() {
    let world = Fixture::new();
    let feature = numbered_lines("a_large_feature_", 100);
    let pin = world.fork.branch_off("large", world.upstream.rev("b1"));
    pin.write("src/large.c", &feature)
        .remove("README.md")
        .commit("Add a feature");
    world.pin(&[&world.fork.open_pull("large", "master")]);
    let taken = world
        .upstream
        .commit("master", "Take it (#77)", &[("src/large.c", &feature)]);
    world.upstream.pass_hours(24);
    world.upstream.release("b4", taken, 7);
    repin(&world, &[]).expect(0);
    assert!(world.rolling_pulls().is_empty());
    let audit = world
        .github
        .pinset()
        .run(&["audit", "--repo", FORK, "--format", "json"]);
    audit.says("the pin still changes `README.md`");
}

#[test]
fn the_top_of_a_stack_waits_for_its_middle() {
    let world = Fixture::new();
    let Fixture { fork, beta, .. } = &world;
    let middle = world.on_beta("middle", "int b20;", "int b20 = 20;");
    fork.branch_off("top", middle.head)
        .write("src/top.c", "int top;\n")
        .commit("Add the top");
    let top = fork.open_pull("top", "middle");
    world.pin(&[beta, &middle, &top]);
    fork.commit("middle", "Go on", &[("src/more.c", "int more;\n")]);
    repin(&world, &["#1"]);
    assert_ne!(fork.rev("beta"), beta.head);
    assert_eq!(
        (fork.rev("top"), &*fork.pull(top.number).target),
        (top.head, "middle")
    );
}

#[test]
fn abort_keeps_a_mend_that_an_edited_pin_file_names_and_the_ignored_files() {
    let world = Fixture::refusing_beta(WIDENED);
    let child = world.on_beta("child", "int b5 = 2;", "int b5 = 3;");
    world.pin(&[&world.beta, &child]);
    let morning = Morning::of(&world);
    morning.open(&[]);
    morning.fix(&["--continue"]);
    let mended = morning.clone.rev("pinset/fix/downstream-1");
    let set = morning.clone.path().join(SET);
    std::fs::write(&set, morning.clone.file(SET) + "\n").unwrap();
    morning.clone.write(".git/info/exclude", "*.patch\n");
    std::fs::write(morning.work_tree.join("attempt.patch"), "a try").unwrap();

    morning
        .fix(&["--abort"])
        .expect(0)
        .says("that mend is kept");
    let mut folders = std::fs::read_dir(morning.clone.path().join(".git")).unwrap();
    assert!(folders.any(|folder| folder.unwrap().path().join("attempt.patch").exists()));
    morning.fix(&["--push"]);
    assert_eq!(world.fork.rev("beta"), mended);
}
