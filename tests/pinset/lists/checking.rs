use serde_json::json;

use super::{Deployment, FILE, PATH, merges};
use crate::support::{Pinset, Repo};

const JSON: [&str; 3] = ["sim", "--format", "json"];

#[test]
fn every_list_is_checked_with_one_fetch_of_each_repository() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let pinset = pinset.env("PINSET_GITHUB_GIT", world.github.site());
    let again =
        "./again:\n  remotes: {o: https://github.com/Vendor/web}\n  merges: [o 16.0, o rival]\n";
    clone.write(PATH, format!("{FILE}{again}"));
    let report = pinset.run(&JSON).expect(0).json();
    assert_eq!(report["verdict"]["title"], "All 4 lists merge");
    let [web, tools, plain, again] = &report["lists"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    assert_eq!((&web["name"], &web["ok"]), (&json!("./web"), &json!(true)));
    assert_eq!(merges(web), ["vendor#1 clean", "acme:button clean"]);
    assert_eq!(merges(again), ["Vendor:rival clean"]);
    assert_eq!(
        web["pins"][1]["sha"],
        world.our_web.rev("button").to_string()
    );
    assert_eq!(web["pins"][1]["follows"], true);
    assert_eq!(
        tools["tags"][0]["tree"],
        world.tools.tree("fix").to_string()
    );
    assert_eq!(
        plain["tags"][0]["tree"],
        world.plain.tree("16.0").to_string()
    );
    world.github.take_requests();
    pinset.run(&JSON).expect(0);
    assert_eq!(world.github.count("GET .git/info/refs"), 4);

    // The history of a base onto which nothing is merged is not fetched.
    let mirror = pinset
        .cache()
        .join("mirrors")
        .read_dir()
        .unwrap()
        .next()
        .unwrap();
    let mirror = Repo::at(&mirror.unwrap().path().join("contents")).open();
    assert!(mirror.find_commit(world.plain.rev("16.0")).is_err());
    assert!(mirror.find_commit(world.tools.rev("16.0")).is_ok());

    world.github.take_requests();
    let offline = pinset.run(&["sim", "--offline", "--list", "tools", "--format", "json"]);
    let one = offline.expect(0).says("where it was last fetched").json();
    assert_eq!((&one["tags"], one.get("lists")), (&tools["tags"], None));
    assert!(world.github.requests().is_empty());
}

#[test]
fn a_pull_request_that_stopped_merging_is_traced_to_its_upstream_commit() {
    let world = Deployment::new();
    let (_clone, pinset) = world.checkout();
    pinset.run(&["sim"]).expect(0);
    let culprit = &world.break_fix()[..7];
    let run = pinset
        .run(&["sim"])
        .expect(1)
        .says("./web: vendor#1 is refused on 16.0")
        .says(&format!("it conflicts in a.py since {culprit} (vendor#77)"))
        .says("ask its author to rebase it on 16.0")
        .says(&format!("pin the base just before {culprit}"));
    assert!(
        !run.stdout.contains("nightly") && !run.stdout.contains("aged"),
        "{run}"
    );

    let command = run
        .stdout
        .lines()
        .find(|line| line.contains("pinset mix"))
        .unwrap();
    let folder = pinset.home().join("conflict");
    let command = command.replace("../pinset-conflict", folder.to_str().unwrap());
    let words = shlex::split(&command).unwrap();
    pinset
        .run(&Vec::from_iter(words[1..].iter().map(String::as_str)))
        .expect(1);
    assert!(Repo::at(&folder).file("a.py").contains("<<<<<<<"));

    let before = world.web.rev(format!("{culprit}^")).to_string();
    pinset
        .run(&["bump", "16.0", &before, "--list", "web"])
        .expect(0);
    pinset.run(&["sim"]).expect(0);
}

#[test]
fn merged_and_closed_pull_requests_are_named_and_still_built() {
    let world = Deployment::new();
    let (_clone, pinset) = world.checkout();
    world.web.merge_pull(world.fix.number);
    world.tools.close_pull(1);
    for command in ["sim", "audit"] {
        pinset.run(&[command]).expect(0)
            .says("./web vendor#1: it was merged into 16.0. Next: drop it: pinset drop 'vendor#1' --list ./web")
            .says("./src/tools vendor#1: it was closed unmerged, yet it is still built in");
    }

    // After a squash and a later edit, it no longer even merges.
    world.tools.reopen_pull(1);
    world
        .tools
        .on("fix")
        .write("new.py", "one = 1\ntwo = 2\nsix = 6\n")
        .commit("Add more");
    world.tools.squash_pull(1);
    world
        .tools
        .on("16.0")
        .replace("new.py", "six = 6", "six = 7")
        .commit("Mend");
    let run = pinset.run(&["sim", "--list", "tools"]).expect(1);
    run.says("it was merged into 16.0, and it conflicts in new.py")
        .says("Next: drop it");

    // Nor does it matter if the base has reworked most of its lines.
    world
        .tools
        .on("16.0")
        .write("new.py", "all = 7\n")
        .commit("Rework");
    let run = pinset.run(&["sim", "--list", "tools"]).expect(1);
    run.says("it was merged into 16.0").says("Next: drop it");
}

#[test]
fn the_resolver_and_the_contract_only_give_notices() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    for name in ["one", "two"] {
        let added = format!("int a30;\nint {name}_added;");
        world
            .web
            .on(name)
            .replace("a.py", "int a30;", &added)
            .commit(name);
    }
    let on_top = world.web.branch_off("on-top", "fix");
    on_top
        .replace("a.py", "fixed", "rewritten")
        .commit("Rewrite the fix");
    let list = |name, refs| {
        format!(
            "{name}:\n  remotes: {{o: https://github.com/vendor/web}}\n  merges: [o 16.0, {refs}]\n"
        )
    };
    clone.write(
        PATH,
        list("additive", "o one, o two") + &list("stack", "o fix, o on-top"),
    );
    let run = pinset.run(&JSON).expect(1);
    let lists = &run.json()["lists"];
    assert_eq!(
        merges(&lists[0]),
        ["vendor:one clean", "vendor:two refused"]
    );
    assert_eq!(
        lists[0]["tags"][0]["pins"][1]["notices"][0]["kind"],
        "only-additions"
    );
    assert_eq!(lists[1]["ok"], true);
    assert_eq!(
        lists[1]["tags"][0]["pins"][0]["notices"][0]["kind"],
        "lost-work"
    );
}

/// With `merge.conflictStyle = diff3`, git leaves a conflict here whose sides are the same.
#[test]
fn a_list_is_merged_with_gits_default_conflict_style() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let lines = |letters: &str| {
        letters
            .chars()
            .flat_map(|letter| [letter, '\n'])
            .collect::<String>()
    };
    let start = world
        .tools
        .commit("16.0", "Start", &[("f", &lines("accaaab"))]);
    world
        .tools
        .branch_off("alike", start)
        .write("f", lines("aacaaab"))
        .commit("Theirs");
    let base = world
        .tools
        .commit("16.0", "Ours", &[("f", &lines("aacabaab"))]);
    clone.write(
        PATH,
        FILE.replace("16.0, up refs/pull/1/head", "16.0, up alike"),
    );
    let report = pinset.run(&JSON).expect(0).json();
    assert_eq!(
        report["lists"][1]["tags"][0]["tree"],
        world.tools.tree(base).to_string()
    );
}

#[test]
fn a_list_that_cannot_be_checked_names_its_line_and_leaves_the_others_checked() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let absent = "1".repeat(40);
    for (old, new, line, cause) in [
        ("$VERSION", "$SERIES", 6, "$SERIES is not set"),
        (
            "- us button",
            "- them button",
            8,
            "\"them\" is not under `remotes`",
        ),
        ("us button", "us gone", 8, "acme/web has no ref gone"),
        ("button", &absent, 8, "acme/web has no commit 1111"),
        ("acme/web", "acme/absent", 8, "acme/absent"),
    ] {
        clone.write(PATH, FILE.replace(old, new));
        let report = pinset
            .run(&JSON)
            .expect(2)
            .says(&format!("{PATH}:{line}:7"))
            .json();
        let problem = &report["lists"][0]["problem"];
        assert!(
            problem["cause"].as_str().unwrap().contains(cause),
            "{problem}"
        );
        assert_eq!(
            (&report["ok"], &report["lists"][1]["ok"]),
            (&json!(false), &json!(true))
        );
    }
}

#[test]
fn variables_come_from_the_environment_then_an_env_file_then_the_configuration() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    clone.write(".env", "# Ours\r\nVERSION = master\r\n");
    let base = |pinset: &Pinset, more: &[&str]| {
        let report = pinset
            .run(&[&JSON[..], &["--list", "web"], more].concat())
            .json();
        report["tags"][0]["tag"].clone()
    };
    assert_eq!(base(&pinset, &[]), "16.0");
    assert_eq!(base(&pinset, &["--env-file", ".env"]), "master");
    let pinset = pinset.env("VERSION", "fix").env("DEPLOY_TOKEN", "hush");
    assert_eq!(base(&pinset, &["--env-file", ".env"]), "fix");
    assert_eq!(base(&pinset, &["--tags", "master"]), "master");

    clone.write(PATH, FILE.replace("$VERSION", "$DEPLOY_TOKEN"));
    let run = pinset
        .run(&["sim"])
        .expect(2)
        .says("$DEPLOY_TOKEN is not set");
    assert!(!run.to_string().contains("hush"));
}

#[test]
fn a_file_needs_no_clone_and_may_name_a_folder() {
    let world = Deployment::new();
    let pinset = world.github.pinset();
    let file = format!(
        "w:\n  remotes: {{o: {}}}\n  merges: [o 16.0, o refs/pull/1/head]\n",
        world.web.dir()
    );
    std::fs::write(pinset.home().join("x.yml"), file).unwrap();
    let folder = pinset.home().join("mixed");
    pinset
        .run(&[
            "mix",
            "--set",
            "x.yml",
            "--worktree",
            folder.to_str().unwrap(),
        ])
        .expect(0);
    assert_eq!(Repo::at(&folder).tree("HEAD"), world.web.tree("fix"));
    assert!(world.github.requests().is_empty());
}

#[test]
fn other_commands_and_other_tools_files_are_refused_by_name() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let url = world.fix.url();
    for command in [&["verify"][..], &["repin"], &["swap", "1", &url]] {
        pinset
            .run(command)
            .expect(2)
            .says("this is a git-aggregator file");
    }
    pinset
        .run(&["mix", "--ref", "x"])
        .expect(2)
        .says("name it with --list");
    pinset
        .run(&["sim", "--list", "webb"])
        .expect(2)
        .says("the nearest is \"./web\"");
    assert_eq!(world.github.count("GET .git/info/refs"), 0);

    std::fs::remove_file(clone.path().join(PATH)).unwrap();
    clone.write(".gitassembly", "merge master fix\n");
    pinset
        .run(&["sim"])
        .expect(2)
        .says("a file of git-assembler");
    clone.write(
        ".patchy/config.toml",
        "repo = \"a/b\"\npull-requests = [\"1\"]\n",
    );
    pinset.run(&["sim"]).expect(2).says("a file of patchy");
}

#[test]
fn status_answers_for_the_lists_too() {
    let world = Deployment::new();
    let (_clone, pinset) = world.checkout();
    pinset.run(&["status"]).expect(0).says("./src/tools");
    world.break_fix();
    pinset.run(&["status"]).expect(1).says("vendor#1");
}

#[test]
fn a_dollar_that_git_aggregator_cannot_expand_fails_the_file_and_is_told_once() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let place = format!("{PATH}:{}", FILE.lines().count() + 1);
    for (comment, status) in [
        ("# $OLD", 1),
        ("# $(pwd)", 1),
        ("# $$p $VERSION $DEPLOY_TOKEN", 0),
    ] {
        clone.write(PATH, format!("{FILE}{comment}\n"));
        let said = pinset.run(&["sim"]).expect(status).stdout;
        assert_eq!(said.matches(&place).count(), status as usize, "{said}");
    }
}
