//! `add`, `bump`, `move`, `swap` and `drop`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Fixture, Pinset, Pr, Repo, SET, pin_file};

const MANIFEST: &str = "release/feature-checks.json";
const FEATURES: &str = r#"{
  "features": {
    "alpha": { "owner": "upstream#1", "checks": [ { "kind": "unit",   "name": "alpha" } ] }
  },
  "unchecked": {
    "downstream#1": "needs a GPU"
  }
}
"#;

fn checked_out() -> (Fixture, Repo, Pinset) {
    let world = Fixture::new();
    world
        .fork
        .commit("master", "Add the manifest", &[(MANIFEST, FEATURES)]);
    let clone = world.fork.clone_out();
    let pinset = world.github.pinset().in_dir(clone.path().join("src"));
    (world, clone, pinset)
}

#[test]
fn add_takes_a_pull_request_in_any_form_that_people_paste() {
    let (world, clone, pinset) = checked_out();
    let (url, id) = (world.gamma.url(), world.gamma.head.to_string());
    let page = "https://github.com/upstream/engine/pull/2";
    for pasted in [
        url.clone(),
        format!(" <{url}> "),
        format!("{page}/changes/{}?w=1#diff-1", id.to_uppercase()),
        format!("{page}/commits/{}", &id[..7]),
        format!("{page}/files"),
        format!("{page}#issuecomment-1"),
        format!("{page}.diff"),
        "github.com/upstream/engine/pull/2/".into(),
        "upstream/engine#2".into(),
    ] {
        pinset
            .run(&["add", &pasted])
            .expect(0)
            .says("Added upstream#2");
        let expected = pin_file(&[&world.alpha, &world.beta, &world.gamma]);
        assert_eq!(clone.file(SET), expected, "{pasted}");
        clone.git(&["checkout", "--", "."]);
    }
}

#[test]
fn add_places_the_pin_and_leaves_a_set_that_passes_the_audit() {
    let (world, clone, pinset) = checked_out();
    let url = world.gamma.url();
    pinset
        .run(&["add", &url, "--before", "downstream#1"])
        .expect(0)
        .says("--unchecked");
    assert_eq!(world.github.requests().len(), 0);
    assert_eq!(clone.git(&["diff", "--numstat"]), format!("1\t0\t{SET}"));
    assert_eq!(
        clone.file(SET),
        pin_file(&[&world.alpha, &world.gamma, &world.beta])
    );
    pinset.run(&["audit"]).expect(1).says("coverage");

    pinset
        .run(&["add", &url, "--unchecked", "no surface"])
        .expect(0);
    pinset.run(&["audit"]).expect(0);
    let check = [
        "--feature",
        "gamma",
        "--check",
        "unit name=gamma 'args=a b,c=d'",
    ];
    pinset.run(&[&["add", &url][..], &check].concat()).expect(0);
    pinset.run(&["audit"]).expect(0);
    let manifest: serde_json::Value = serde_json::from_str(&clone.file(MANIFEST)).unwrap();
    assert_eq!(
        manifest["features"]["gamma"]["checks"][0]["args"],
        "a b,c=d"
    );
    assert_eq!(manifest["unchecked"].get("upstream#2"), None);
}

#[test]
fn bump_moves_one_line_to_the_head_or_to_a_given_commit() {
    let (world, clone, pinset) = checked_out();
    let [first, second] = ["1", "2"].map(|text| {
        world
            .beta
            .at(world.fork.commit("beta", "Go on", &[("src/more.c", text)]))
    });
    let (short, url) = (&first.head.to_string()[..8], world.beta.url());
    for (args, expected) in [
        (&["bump", "downstream#1"][..], &second),
        (&["bump", "downstream#1", short], &first),
        (&["bump", &url], &world.beta),
        (&["bump", "downstream/engine#1", &first.url()], &first),
    ] {
        pinset.run(args).expect(0).says("Moved downstream#1");
        assert_eq!(
            clone.file(SET),
            pin_file(&[&world.alpha, expected]),
            "{args:?}"
        );
    }
    assert_eq!(clone.git(&["status", "--porcelain"]), format!(" M {SET}"));
}

#[test]
fn bump_takes_several_pins_and_local_names_or_writes_nothing() {
    let (world, clone, pinset) = checked_out();
    let alpha = world
        .contributor
        .commit("alpha", "Go on", &[("src/more.c", "")]);
    let beta = clone
        .branch_off("mine", world.beta.head)
        .write("src/local.c", "")
        .commit("Go on here");
    pinset
        .run(&["bump", "#1", "mine", "upstream#1", "no-such"])
        .expect(2)
        .says("no revision of the clone");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");

    pinset.run(&["bump", "upstream#1", "#1", "mine"]).expect(0);
    let both = pin_file(&[&world.alpha.at(alpha), &world.beta.at(beta)]);
    assert_eq!(clone.file(SET), both);
    pinset
        .run(&["bump", "#1", "origin/beta"])
        .expect(0)
        .says("does not contain");
    assert!(clone.file(SET).contains(&world.beta.url()));
}

#[test]
fn move_changes_nothing_but_the_order() {
    let (world, clone, pinset) = checked_out();
    let (a, b, c) = (&world.alpha, &world.beta, &world.gamma);
    let plain = format!("\"{}\"", c.url());
    let optional = format!("{{\"url\": {plain}, \"required\": false, \"why\": 1}}");
    let file = |pins: [&Pr; 3]| pin_file(&pins).replace(&plain, &optional);
    for (args, expected) in [
        (&["move", "upstream#2", "--first"][..], [c, a, b]),
        (&["move", "upstream#1", "--last"], [b, c, a]),
        (&["move", "upstream#2", "--before", "#1"], [a, c, b]),
        (&["move", "upstream#1", "--before", "upstream#2"], [b, a, c]),
        (&["move", "upstream#1", "--after", "#1"], [b, a, c]),
        (&["move", "upstream#2", "--after", "upstream#1"], [a, c, b]),
        (&["move", "#1", "--after", "upstream#1"], [a, b, c]),
        (&["swap", "upstream#1", "upstream#2"], [c, b, a]),
    ] {
        clone.write(SET, file([a, b, c]));
        pinset.run(args).expect(0);
        assert_eq!(clone.file(SET), file(expected), "{args:?}");
    }
    assert_eq!(clone.file(MANIFEST), FEATURES);
    assert_eq!(world.github.requests().len(), 0);
}

#[test]
fn swap_keeps_the_reviewed_commit_the_feature_and_the_reason() {
    let (world, clone, pinset) = checked_out();
    world.fork.copy_objects_from(&world.contributor);
    world
        .fork
        .branch_off("carry", world.alpha.head)
        .write("src/unreviewed.c", "")
        .commit("Go on");
    let carry = world.fork.open_pull("carry", "master");
    pinset.run(&["swap", "upstream#1", "#2"]).expect(0);
    pinset.run(&["swap", "#1", &world.gamma.url()]).expect(0);
    assert_eq!(
        clone.file(SET),
        pin_file(&[&carry.at(world.alpha.head), &world.gamma])
    );
    assert_eq!(
        clone.file(MANIFEST),
        FEATURES
            .replace("downstream#1", "upstream#2")
            .replace("upstream#1", "downstream#2")
    );
    pinset.run(&["audit"]).expect(0);
}

#[test]
fn drop_keeps_the_feature_and_removes_the_reason() {
    let (world, clone, pinset) = checked_out();
    pinset
        .run(&["drop", "upstream#1"])
        .expect(0)
        .says("alpha stays");
    assert_eq!(clone.file(SET), pin_file(&[&world.beta]));
    assert_eq!(
        clone.file(MANIFEST),
        FEATURES.replace("\"upstream#1\"", "null")
    );
    pinset.run(&["drop", "1"]).expect(0);
    assert!(!clone.file(MANIFEST).contains("GPU"));
    pinset.run(&["audit"]).expect(0);

    clone.git(&["checkout", "--", "."]);
    pinset
        .run(&["drop", "upstream#1", "--with-features"])
        .expect(0);
    assert!(!clone.file(MANIFEST).contains("alpha"));
}

#[test]
fn a_refused_edit_writes_nothing() {
    let (world, clone, pinset) = checked_out();
    let (gamma, moved) = (world.gamma.url(), world.alpha.at(world.gamma.head).url());
    for (args, why) in [
        (&["add", &moved][..], "pinset bump 'upstream#1'"),
        (&["add", "upstream/engine#99"], "no pull request 99"),
        (
            &["add", "https://github.com/upstream/engine"],
            "not a pull request",
        ),
        (&["add", &gamma, "--feature", "new"], "--check"),
        (
            &["add", &gamma, "--after", "upstream#7"],
            "upstream#1, downstream#1",
        ),
        (&["bump", "upstream#1", &gamma], "not of upstream#1"),
        (&["bump", "upstream#1", "fffffff"], "names no commit"),
        (&["drop", "1"], "more than one pin"),
        (&["add", "#1", "--after", "upstream#1"], "pinset move"),
        (&["move", "#1", "--before", "#1"], "beside itself"),
        (&["swap", "#1", &moved], "already in the set"),
    ] {
        pinset.run(args).expect(2).says(why);
    }
    assert_eq!(clone.git(&["status", "--porcelain"]), "");

    clone.write(MANIFEST, "{\n  \"features\": [");
    pinset
        .run(&["drop", "upstream#1"])
        .expect(2)
        .says("feature-checks.json:2:15");
    assert_eq!(
        clone.git(&["status", "--porcelain"]),
        format!(" M {MANIFEST}")
    );
}

#[test]
fn edits_made_at_once_all_arrive_and_the_file_stays_what_it_was() {
    let pinset = Pinset::new();
    let (file, link) = (
        pinset.home().join("real.json"),
        pinset.home().join("set.json"),
    );
    fs::write(&file, "\u{feff}{\r\n\t\"prs\": []\r\n}").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o664)).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    std::thread::scope(|scope| {
        for number in 1..=8 {
            let url = format!("https://github.com/a/b/pull/{number}/commits/{number:040}");
            let (pinset, link) = (&pinset, link.to_str().unwrap());
            scope.spawn(move || pinset.run(&["add", &url, "--set", link]).expect(0));
        }
    });
    let text = fs::read_to_string(&file).unwrap();
    assert_eq!(text.matches("\r\n\t\t\"https://").count(), 8, "{text}");
    assert!(text.starts_with('\u{feff}') && text.ends_with("\"\r\n\t]\r\n}"));
    assert!(link.is_symlink());
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o664
    );
}
