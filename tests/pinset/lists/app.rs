use super::{CONFIG, Deployment, FILE, PATH};
use crate::support::github::CheckRun;
use crate::support::server::{EVIDENCE, Server};
use crate::support::{GitHub, Pr};

fn serve(world: &Deployment) -> Server {
    world.repo.install();
    world.github.take_events();
    // The server's own environment gives no variable.
    let settings = Server::settings(&world.github).env("SERIES", "16.0");
    let settings = settings.env("PINSET_ACCOUNTS", "*");
    Server::start_with(&world.github, settings)
}

fn propose(world: &Deployment, branch: &str, files: &[(&str, &str)]) -> Pr {
    world.repo.commit(branch, branch, files);
    world.repo.open_pull(branch, "master")
}

#[track_caller]
fn check(world: &Deployment, pr: &Pr, conclusion: &str, title: &str) -> CheckRun {
    let run = world.repo.check(pr.head, "pinset").unwrap();
    let is_so = run.conclusion.as_deref() == Some(conclusion) && run.title.contains(title);
    assert!(is_so, "{run:#?}");
    run
}

#[test]
fn one_check_and_one_comment_cover_the_lists_that_a_pull_request_changes() {
    let world = Deployment::new();
    let mut server = serve(&world);
    let rival = FILE.replace("us button", "up refs/pull/2/head");
    let pr = propose(&world, "rival", &[(PATH, &rival)]);
    let comment = propose(&world, "comment", &[(PATH, &format!("# Ours\n{FILE}"))]);
    world.github.take_requests();
    server.settle(&world.github);
    let run = check(&world, &pr, "failure", "./web: vendor#2 is refused on 16.0");
    assert_eq!(
        (
            &run.annotations[0]["path"],
            &run.annotations[0]["start_line"]
        ),
        (&PATH.into(), &8.into())
    );
    assert!(
        run.summary
            .contains("Not changed, so not checked: `./src/tools`, `./plain`"),
        "{}",
        run.summary
    );
    check(&world, &comment, "success", "No list needs checking");
    assert_eq!(world.github.count("vendor/tools"), 0);

    world.repo.comment(pr.number, "maintainer", "/pinset sim");
    world.repo.comment(pr.number, "maintainer", "/pinset repin");
    server.settle(&world.github);
    let comments = world.repo.bot_comments(pr.number).into_iter();
    let (evidence, replies): (Vec<_>, Vec<_>) =
        comments.partition(|comment| comment.body.starts_with(EVIDENCE));
    assert_eq!(evidence.len(), 1);
    assert!(
        evidence[0].body.contains("ask its author to merge"),
        "{evidence:#?}"
    );
    assert!(
        replies[0].body.contains("this is a git-aggregator file"),
        "{replies:#?}"
    );

    // The ref moves, and nothing in the deployment's repository does.
    world
        .web
        .branch_off("rival", "16.0")
        .write("rival.py", "rival\n")
        .commit("Make way");
    server.tick(&world.github);
    check(&world, &pr, "success", "All 2 entries merge onto 16.0");
}

#[test]
fn a_pull_request_fetches_only_what_its_target_names() {
    let world = Deployment::new();
    let server = serve(&world);
    world
        .web
        .fork("stranger/web")
        .commit("button", "Theirs", &[("x", "x")]);
    let other_host = GitHub::start();
    let elsewhere = format!("{}/acme/web.git", other_host.git_prefix());
    let with_remote = |url| FILE.replace("git@github.com:acme/web.git", url);
    let allow = format!("allow = [\"stranger/web\"]\n{CONFIG}");
    let stranger = with_remote("https://github.com/stranger/web");
    let series = FILE.replace("$VERSION", "$SERIES");
    let with_series = format!("{CONFIG}SERIES = \"master\"\n");
    let cases = [
        (
            vec![(PATH, stranger), (".github/pinset.toml", allow)],
            "failure",
            "stranger/web is not allowed",
        ),
        (
            vec![(PATH, with_remote(&elsewhere))],
            "failure",
            "is not on github.com",
        ),
        (
            vec![(PATH, series.clone())],
            "failure",
            "$SERIES is not set",
        ),
        (
            vec![(PATH, series), (".github/pinset.toml", with_series)],
            "success",
            "merge onto master",
        ),
    ];
    let pulls = Vec::from_iter(cases.iter().enumerate().map(|(index, (files, ..))| {
        let files = Vec::from_iter(files.iter().map(|(path, text)| (*path, text.as_str())));
        propose(&world, &format!("case-{index}"), &files)
    }));
    server.settle(&world.github);
    for (pr, (_, conclusion, title)) in pulls.iter().zip(cases) {
        check(&world, pr, conclusion, title);
    }
    assert_eq!(world.github.count("stranger/web"), 0);
    assert!(other_host.requests().is_empty());
}

#[test]
fn the_alert_follows_upstream_and_a_broken_list_blocks_no_other_change() {
    let world = Deployment::new();
    let mut server = serve(&world);
    assert!(world.repo.issues().is_empty());
    let culprit = world.break_fix();
    world.tools.merge_pull(1);
    server.tick(&world.github);
    let [issue] = &world.repo.issues()[..] else {
        panic!("{:#?}", world.repo.issues())
    };
    assert_eq!(issue.title, "./web cannot be built");
    for words in [&culprit[..7], "it was merged into 16.0", "pinset drop"] {
        assert!(
            issue.body.contains(words),
            "{words} is not in {}",
            issue.body
        );
    }

    let partly = propose(
        &world,
        "partly",
        &[(PATH, &FILE.replace("    - us button\n", ""))],
    );
    let rebased = propose(
        &world,
        "rebased",
        &[(PATH, &FILE.replace("$VERSION", "refs/heads/16.0"))],
    );
    let mended = FILE.replace("    - up refs/pull/1/head # The fix\n", "");
    let mended = propose(
        &world,
        "mended",
        &[(PATH, &mended.replace(", up refs/pull/1/head", ""))],
    );
    server.settle(&world.github);
    check(&world, &partly, "neutral", "Only inherited failures");
    // Nothing is inherited from a list on another base.
    check(&world, &rebased, "failure", "vendor#1 is refused");
    check(&world, &mended, "success", "Both lists merge");
    world.repo.merge_pull(mended.number);
    server.settle(&world.github);
    assert!(!world.repo.issues()[0].open);
}

#[test]
fn an_unreadable_file_can_be_repaired() {
    let world = Deployment::new();
    world
        .repo
        .commit("master", "Break it", &[(PATH, &format!("{FILE}oops: [\n"))]);
    let server = serve(&world);
    let repair = propose(&world, "repair", &[(PATH, FILE)]);
    server.settle(&world.github);
    assert!(world.repo.issues()[0].body.contains("not valid YAML"));
    check(&world, &repair, "success", "All 3 lists merge");
}
