//! A pass is given only for what the nightly would build, and each statement is true.

use serde_json::json;

use super::{CONFIG, assert_has, assert_lacks, online, plain, set_on_master, steps};
use crate::engine::lab::{Lab, each, lines};
use crate::support::{FORK, Fixture, Oid, Pr, SET, pin_file};

#[test]
fn pointing_set_elsewhere_fails_while_the_old_file_stays_and_is_reported_once_it_goes() {
    let world = Fixture::new();
    let (broken, sound) = (pin_file(&[&world.clashing]), pin_file(&[&world.alpha]));
    let files = [
        (SET, &*broken),
        ("copy.json", &sound),
        (CONFIG, "set = 'copy.json'\n"),
    ];
    world.fork.commit("move", "Move the set", &files);
    let pr = world.fork.open_pull("move", "master").number.to_string();
    online(&world, &["sim", "--pr", &pr])
        .expect(2)
        .says("release/pr-set.json stays");

    world
        .fork
        .on("move")
        .remove(SET)
        .commit("Remove the old file");
    let report = online(&world, &["sim", "--pr", &pr, "--format", "json"]).expect(0);
    assert_has(
        &report.json()["not_covered"].to_string(),
        "Whether the nightly reads `copy.json`",
    );
}

/// Takes `pin`'s commit out of its pull request.
fn force_push(world: &Fixture, branch: &str) {
    world
        .contributor
        .branch_off(branch, "b1")
        .write("other", "x")
        .commit("Start over");
}

#[test]
fn sim_fails_for_a_commit_that_a_force_push_took_out_and_offline_says_it_cannot_look() {
    let world = Fixture::new();
    online(&world, &["sim"]).expect(0);
    force_push(&world, "alpha");
    let report = online(&world, &["sim", "--format", "json"])
        .expect(1)
        .json();
    assert_eq!(each(&report["audit"], "rule"), json!(["not-in-pr"]));

    let lab = Lab::new();
    let pin = lab.pin("b1", |item| item.write("new.c", "int new;\n"));
    assert_has(
        &lab.report(&[pin], &[])["not_covered"].to_string(),
        "could not look whether each pinned commit is still in its pull request",
    );
}

#[test]
fn a_commit_that_only_the_cache_has_passes_only_if_the_fork_archives_it() {
    let world = Fixture::new();
    let Pr { head, .. } = world.alpha;
    let accept = format!(
        "[[accept]]\nrule = 'not-in-pr'\npin = 'upstream#1'\ncommit = '{head}'\nreason = 'Reviewed.'\n"
    );
    world.fork.commit("master", "Accept", &[(CONFIG, &accept)]);
    let warm = world.github.pinset();
    let sim = || warm.run(&["sim", "--repo", FORK]);
    sim().expect(0);
    force_push(&world, "alpha");
    sim().expect(0);

    world.fork.copy_objects_from(&world.upstream);
    world.upstream.collect_garbage();
    sim().expect(2).says("it is not mirrored");
    online(&world, &["sim"])
        .expect(2)
        .says("it is not mirrored");

    world.fork.set_ref(&format!("refs/pins/{head}"), head);
    sim().expect(0);
    online(&world, &["sim"]).expect(0);
}

/// A commit on `b1` that adds one entry, which libgit2 would refuse to write.
fn raw_pin(lab: &Lab, mode: &str, path: &str, content: &str) -> Oid {
    let git = lab.repo.open();
    let store = git.odb().unwrap();
    let mut entry = (mode, git.blob(content.as_bytes()).unwrap());
    let mut names: Vec<_> = path.split('/').collect();
    while let Some(name) = names.pop() {
        let mut rows = vec![
            [
                format!("{} {name}\0", entry.0).as_bytes(),
                entry.1.as_bytes(),
            ]
            .concat(),
        ];
        if names.is_empty() {
            for old in &git.find_tree(lab.repo.tree("b1")).unwrap() {
                let head = [b"100644 ", old.name_bytes(), b"\0"].concat();
                rows.push([&head, old.id().as_bytes()].concat());
            }
        }
        rows.sort_by_key(|row| row.splitn(2, |byte| *byte == b' ').last().unwrap().to_vec());
        entry = (
            "40000",
            store.write(git2::ObjectType::Tree, &rows.concat()).unwrap(),
        );
    }
    let tree = entry.1.to_string();
    lab.repo
        .git(&["commit-tree", "-p", "b1", "-m", "A pin", &tree])
        .parse()
        .unwrap()
}

#[test]
fn a_file_is_refused_exactly_where_a_merge_in_a_work_tree_refuses_it() {
    let lab = Lab::new();
    lab.release("b2", "Go on", |item| item.write("c.c", "int c;\n"));
    let (file, link) = ("100644", "120000");
    let (longest, too_long) = ("n".repeat(255), "n".repeat(256));
    for (mode, path, content, merges) in [
        (file, "vendor/.git/HEAD", "x", false),
        (file, "docs/GIT~1/x", "x", false),
        (file, "docs/.git. /x", "x", false),
        (file, "docs/a\\.git", "x", false),
        (file, "docs/../x", "x", false),
        (link, ".gitmodules", "x", false),
        (link, "docs/gitmod~1", "x", false),
        (link, "docs/gi7eba~9", "x", false),
        (link, "link", "", false),
        (file, &too_long, "x", false),
        (file, &longest, "x", true),
        (file, ".gitmodules", "", true),
        (file, "docs/git~2/.github", "x", true),
        (link, "docs/gitmod~5", "nowhere", true),
    ] {
        let pin = raw_pin(&lab, mode, path, content);
        let clone = lab.repo.clone_out();
        let merge = ["merge", "--no-ff", "--no-edit", &pin.to_string()];
        let real = clone.git_command().args(merge).output().unwrap();
        assert_eq!(real.status.success(), merges, "git on {path}");

        let report = lab.timeless(&[pin], &["--tags", "b2"]);
        assert_eq!(report["ok"], merges, "pinset on {path}");
        if !merges {
            let reason = report["tags"][0]["pins"][0]["reason"].as_str().unwrap();
            assert_has(reason, "git cannot check out");
            assert_eq!(steps(&report), ["tonight ggml-org#1 mend"]);
        }
    }
}

#[test]
fn an_edit_to_a_file_stored_with_crlf_under_text_is_not_vouched_for() {
    for (attributes, start, ending, is_doubtful) in [
        ("text eol=crlf", "", "\r\n", true),
        ("eol=lf", "", "\r\n", true),
        ("ident", "// $Id: abc $\n", "\n", true),
        ("text eol=crlf", "", "\n", false),
        ("text=auto", "", "\r\n", false),
        ("-text eol=lf", "", "\r\n", false),
        ("ident", "// $Id$\n", "\r\n", false),
    ] {
        let text = format!("{start}{}", lines("w", 9)).replace('\n', ending);
        let attributes = format!("*.bat {attributes}\n");
        let lab = Lab::with(&[(".gitattributes", &attributes), ("w.bat", &text)]);
        let pin = lab.pin("b1", |attribute| {
            attribute.replace("w.bat", "w_number_5", "pin")
        });
        let run = lab.run("sim", &[pin], &["--format", "json"]);
        let report = run.expect(if is_doubtful { 2 } else { 0 }).json();
        let effect = &report["tags"][0]["findings"][0]["effect"];
        assert_eq!(effect == "unknown", is_doubtful, "{attributes}");
        assert_eq!(report["verdict"]["conclusion"] == "success", !is_doubtful);
    }
}

#[test]
fn dropping_a_refused_pin_does_not_leave_the_tree_the_same() {
    let lab = Lab::new();
    let sound = lab.pin("b1", |item| item.write("new.c", lines("new", 3)));
    let refused = lab.pin("b1", |line| {
        line.replace("a.c", "a_number_5;", "the_pins_own;")
    });
    lab.release("b2", "Break", |item| {
        item.replace("a.c", "a_number_5;", "x;")
    });
    let said = |before: &[Oid]| {
        let flags = [
            "--against",
            &lab.pin_file("before.json", before),
            "--format",
            "markdown",
        ];
        lab.run("sim", &[sound], &flags).expect(0).stdout
    };
    assert_has(&said(&[sound, sound]), "same as before");
    assert_lacks(&said(&[sound, refused]), "same as before");
    assert_has(
        &said(&[sound, refused]),
        "upstream has not taken it | 0/1 lines",
    );
}

fn pin_file_of(lab: &Lab, pins: &[(&str, u32, Oid)]) -> String {
    let pin = |&(repo, number, head): &(&str, _, _)| Pr {
        repo: repo.into(),
        number,
        head,
    };
    let pins: Vec<_> = pins.iter().map(pin).collect();
    lab.repo
        .write(SET, pin_file(&pins.iter().collect::<Vec<_>>()));
    lab.repo.path().join(SET).to_str().unwrap().into()
}

#[test]
fn two_repositories_of_one_owner_keep_their_pins_apart() {
    let lab = Lab::new();
    let sound = lab.pin("b1", |item| item.write("new.c", lines("new", 3)));
    let refused = lab.pin("b1", |line| line.replace("a.c", "a_number_5;", "pin;"));
    lab.release("b2", "Break", |item| {
        item.replace("a.c", "a_number_5;", "x;")
    });
    let set = pin_file_of(
        &lab,
        &[
            ("vendor/engine", 12, sound),
            ("vendor/kernels", 12, refused),
        ],
    );
    lab.repo.write(
        "release/feature-checks.json",
        r#"{"unchecked": {"vendor#12": "Small."}}"#,
    );
    let pinset = lab.pinset.clone().in_dir(lab.repo.path());
    let run =
        |command, format| pinset.run(&[command, "--set", &set, "--offline", "--format", format]);

    let report = run("sim", "json").json();
    assert_eq!(
        each(&report["pins"], "pin"),
        json!(["vendor/engine#12", "vendor/kernels#12"])
    );
    assert_eq!(steps(&report), ["tonight vendor/kernels#12 merge b2"]);
    let said = run("sim", "markdown").stdout;
    assert_has(&said, "vendor/kernels/pull/12");
    assert_lacks(&said, "vendor/engine/pull/12");
    assert_eq!(run("audit", "json").json()["audit"], json!([]));

    pinset
        .run(&["drop", "vendor/kernels#12", "--set", &set])
        .expect(0);
    assert_eq!(
        each(&run("sim", "json").expect(0).json()["pins"], "pin"),
        json!(["vendor#12"])
    );
}

#[test]
fn many_pins_off_the_allow_list_are_one_row_with_the_line_to_write() {
    let world = Fixture::new();
    world
        .fork
        .commit("master", "Allow", &[(CONFIG, "allow = ['other/engine']\n")]);
    let stranger = |number| Pr {
        repo: "first/engine".into(),
        number,
        ..world.alpha.clone()
    };
    let pins: Vec<_> = (100..140).map(stranger).collect();
    set_on_master(&world, &pins.iter().collect::<Vec<_>>());
    let said = online(&world, &["sim"]).expect(1).stdout;
    assert!(said.lines().count() < 60, "{said}");
    assert_has(&said, r#"allow = ["other/engine", "first/engine"]"#);
    assert_has(&said, "40 pins were not fetched");
}

#[test]
fn a_checks_pattern_that_matches_no_file_does_not_read_as_clean() {
    let world = Fixture::new();
    for (paths, cell) in [
        ("'src/*.c'", "| clean |"),
        ("'src/*.c', 'scr/*.h'", "| no file for 1 pattern |"),
    ] {
        let config = format!("[checks.enum_count]\npaths = [{paths}]\n");
        world.fork.commit("master", "Check", &[(CONFIG, &config)]);
        let said = plain(
            &online(&world, &["sim", "--format", "markdown"])
                .expect(0)
                .stdout,
        );
        assert_has(&said, &format!("2 intact {cell}"));
        assert_eq!(
            said.contains("no file matches scr/*.h,"),
            paths.contains("scr"),
            "{said}"
        );
    }
}
