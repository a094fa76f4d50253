//! What git-aggregator does besides merging: shallow fetches, commands, and the files around a list.

use super::{Deployment, FILE, PATH};
use crate::support::{Hosted, Repo};

const WEB: &str = "./web:\n  remotes: {up: https://github.com/vendor/web}\n";

fn patch_of(repo: &Hosted, branch: &str) -> String {
    repo.git(&["format-patch", "-1", "--stdout", branch]) + "\n"
}

#[test]
fn a_depth_fails_once_it_lacks_the_merge_base_and_warns_before() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    for number in 0..9 {
        world
            .web
            .commit("16.0", "Go on", &[("other.py", &format!("{number}\n"))]);
    }
    let at = |depth: &str| {
        clone.write(
            PATH,
            format!(
                "{WEB}  defaults: {{depth: {depth}}}\n  merges: [up 16.0, up refs/pull/1/head]\n"
            ),
        );
        pinset.run(&["sim"])
    };
    at("9").expect(1).says("a depth of at least 10");
    at("11").expect(0).says("room for only 1 commit more");
    for depth in ["20", "false"] {
        assert!(!at(depth).expect(0).stdout.contains("depth"));
    }
}

#[test]
fn a_patch_is_applied_blamed_and_dropped_like_an_entry() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let pinset = pinset.env("COLUMNS", "400");
    clone.write("odoo/custom/patches/one.patch", patch_of(&world.web, "fix"));
    let pick = format!(
        "git fetch up fix && git cherry-pick {:.9}",
        world.fix.head.to_string()
    );
    let download = "curl -sSL https://github.com/vendor/web/pull/1.patch | git am";
    let with = |merges: &str, command: &str| {
        clone.write(
            PATH,
            format!("{WEB}  merges: [up 16.0{merges}]\n  shell_command_after:\n    - {command}\n"),
        );
        pinset.run(&["sim", "--list", "web", "--format", "json"])
    };
    let commands = [
        "git am ../../patches/*.patch",
        "git apply ../../patches/one.patch",
        download,
        &pick,
    ];
    world.web.on("one").write("one.py", "1\n").commit("Add one");
    world.web.on("two").write("two.py", "2\n").commit("Add two");
    for command in commands {
        with(", up one, up two", command).expect(0);
        let report = with("", command).expect(0).says("the patch applies").json();
        assert_eq!(report["tags"][0]["tree"], world.web.tree("fix").to_string());
        with(", up rival", command)
            .expect(1)
            .says("after vendor:rival");
    }
    with("", "git am ../gone.patch")
        .expect(1)
        .says("there is no file");
    with("", "touch ran")
        .expect(0)
        .says("1 command was not run");
    assert!(!clone.path().join("ran").exists());

    let culprit = &world.break_fix()[..7];
    for command in commands {
        with("", command)
            .expect(1)
            .says(&format!("since {culprit}"));
    }
    let taken = world.web.read("fix", "a.py").unwrap();
    world.web.commit("16.0", "Take it", &[("a.py", &taken)]);
    for command in commands {
        with("", command).expect(1).says("16.0 has its work");
    }
}

#[test]
fn a_patch_is_refused_over_what_git_apply_left_uncommitted() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    for (branch, file, text) in [
        ("one", "x", "1\n"),
        ("one", "x", "2\n"),
        ("two", "y", "3\n"),
    ] {
        world.web.on(branch).write(file, text).commit("Write");
        let path = format!("odoo/custom/src/{}.patch", text.trim());
        clone.write(&path, patch_of(&world.web, branch));
    }
    for (first, second, status) in [
        ("apply", "am ../3.patch", 0),
        ("apply", "apply ../2.patch", 0),
        ("apply", "am ../2.patch", 1),
        ("apply", "apply --index ../2.patch", 1),
        ("apply --index", "am ../3.patch", 1),
        ("am", "am ../2.patch", 0),
    ] {
        let commands = format!("[git {first} ../1.patch, git {second}]");
        let list = format!("{WEB}  merges: [up 16.0]\n  shell_command_after: {commands}\n");
        clone.write(PATH, list);
        pinset.run(&["sim"]).expect(status);
    }
}

#[test]
fn a_name_that_git_cannot_use_fails_the_list() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    for (merge, target, status) in [
        ("fix:mine", "built", 0),
        ("fix:built", "built", 1),
        ("fix", "HEAD", 1),
    ] {
        let list = format!("{WEB}  merges: [up 16.0, 'up {merge}']\n  target: {target}\n");
        clone.write(PATH, list);
        pinset.run(&["sim"]).expect(status);
    }
}

#[test]
fn a_change_is_checked_for_its_patches_and_a_new_command_waits_for_acceptance() {
    let world = Deployment::new();
    let (repo, patch) = (&world.repo, "odoo/custom/src/one.patch");
    let file = format!("{FILE}  shell_command_after: git am ../one.patch\n");
    world
        .plain
        .on("topic")
        .write("new.py", "new\n")
        .commit("Add");
    repo.commit(
        "master",
        "Patch it",
        &[(PATH, &file), (patch, &patch_of(&world.plain, "topic"))],
    );
    let sim = |branch: &str, files: &[(&str, &str)]| {
        repo.commit(branch, "Change", files);
        let number = repo.open_pull(branch, "master").number.to_string();
        world
            .github
            .pinset()
            .run(&["sim", "--repo", "acme/deploy", "--pr", &number])
    };
    sim("spoil", &[(patch, "no patch\n")])
        .expect(1)
        .says("./plain");
    let with_sed = file.replace("git am ../one.patch", "sed -i s/a/b/ a.py");
    sim("sed", &[(PATH, &with_sed)])
        .expect(1)
        .says("accept_commands");
    let config = format!(
        "[lists]\naccept_commands = ['sed -i s/a/b/ a.py']\n{}",
        super::CONFIG
    );
    repo.commit("master", "Accept it", &[(".github/pinset.toml", &config)]);
    sim("again", &[(PATH, &with_sed)])
        .expect(0)
        .says("was not run");
}

#[test]
fn a_folder_of_lists_is_checked_and_edited_as_a_whole() {
    let world = Deployment::new();
    let lists = |name: &str, more: &str| {
        format!(
            "../{name}:\n  remotes: {{up: https://github.com/vendor/{name}}}\n  merges: [up 16.0, up refs/pull/1/head{more}]\n"
        )
    };
    let change = world
        .repo
        .on("master")
        .remove(PATH)
        .write("pending-merges.d/tools.yml", lists("tools", ""));
    change
        .write("pending-merges.d/web.yml", lists("web", ", up rival"))
        .commit("Move");
    let (clone, pinset) = world.checkout();
    for flags in [&["sim"][..], &["sim", "--repo", "acme/deploy"]] {
        pinset
            .run(flags)
            .expect(1)
            .says("../web: vendor:rival is refused")
            .says("../tools");
    }
    pinset.run(&["drop", "vendor:rival"]).expect(0);
    assert_eq!(clone.file("pending-merges.d/web.yml"), lists("web", ""));
    pinset.run(&["sim"]).expect(0).says("Both lists merge");
}

#[test]
fn a_spec_follows_its_frozen_commits_and_leaves_out_what_is_prebuilt() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let before = world.web.rev("16.0");
    world.break_fix();
    std::fs::remove_file(clone.path().join(PATH)).unwrap();
    let held = format!(
        "tools:\n  src: https://github.com/vendor/tools 16.0 {}\n",
        world.tools.rev("16.0")
    );
    let spec = format!(
        "{}  merges: [up 16.0, up fix]\n{held}odoo:\n  prebuild: true\n",
        WEB.replace("./", "")
    );
    clone.write("odoo/spec.yaml", spec);
    pinset.run(&["sim"]).expect(1);
    clone.write(
        "odoo/frozen.yaml",
        format!("web:\n  up:\n    '16.0': {before}\n"),
    );
    pinset
        .run(&["sim"])
        .expect(0)
        .says("Both lists merge")
        .says("Prebuilt");
    pinset.run(&["bump", "--all"]).expect(0);
    pinset.run(&["sim"]).expect(0);
}

#[test]
fn a_pull_request_of_another_series_is_called_that_and_a_conflict_shows_its_proposal() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    world.web.branch("17.0", world.web.rev("16.0"));
    world
        .web
        .on("17.0")
        .replace("a.py", "int a6;", "long a6;")
        .commit("Widen a6");
    clone.write(
        PATH,
        format!("{WEB}  merges: [up 17.0, up refs/pull/1/head]\n"),
    );
    let run = pinset.env("COLUMNS", "400").run(&["sim"]).expect(1);
    run.says("it is a pull request for 16.0, not 17.0")
        .says("+int a5 = fixed;")
        .says("pinset resolve");
}

#[test]
fn files_that_are_older_than_every_merge_base_are_not_fetched() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let versions = (0..6).map(|number| {
        world
            .tools
            .commit("16.0", "Go on", &[("data", &format!("{number}\n"))])
    });
    let versions: Vec<_> = versions.collect();
    world
        .tools
        .branch_off("late", versions[4])
        .write("late.py", "late\n")
        .commit("Add late");
    clone.write(
        PATH,
        "t:\n  remotes: {up: https://github.com/vendor/tools}\n  merges: [up 16.0, up late]\n",
    );
    pinset.run(&["sim"]).expect(0);
    let mirror = pinset
        .cache()
        .join("mirrors")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let stores = ["", "commits", "contents"].map(|store| Repo::at(&mirror.join(store)).open());
    let has = |version| {
        stores
            .iter()
            .any(|store| store.find_tree(world.tools.tree(version)).is_ok())
    };
    assert_eq!([has(versions[1]), has(versions[4])], [false, true]);
}
