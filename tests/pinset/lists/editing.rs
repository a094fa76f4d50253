use super::{Deployment, FILE, PATH};

#[test]
fn drop_and_bump_edit_the_file_in_place() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    clone.write(PATH, saved(FILE));
    pinset
        .run(&["drop", "#1"])
        .expect(2)
        .says("vendor#1 in ./web, vendor#1 in ./src/tools");
    pinset
        .run(&["drop", "16.0", "--list", "web"])
        .expect(2)
        .says("is the base of ./web");

    pinset.run(&["drop", "acme:button"]).expect(0);
    let file = FILE.replace("    - us button\n", "");
    assert_eq!(clone.file(PATH), saved(&file));

    let held_at = |commit| {
        let line = format!("{commit} # The fix # pinset: refs/pull/1/head");
        saved(&file.replace("refs/pull/1/head # The fix", &line))
    };
    pinset
        .run(&["bump", "vendor/web#1"])
        .expect(0)
        .says("no longer follows");
    assert_eq!(clone.file(PATH), held_at(world.fix.head));

    let pushed = world.web.commit("fix", "Go on", &[("more.py", "more\n")]);
    pinset
        .run(&["sim"])
        .expect(0)
        .says("pinset bump 'vendor#1' --list ./web");
    pinset
        .run(&["bump", "vendor#1", "--list", "./web"])
        .expect(0);
    assert_eq!(clone.file(PATH), held_at(pushed));
}

#[test]
fn init_writes_the_variables_and_no_pin_file() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    std::fs::remove_file(clone.path().join(".github/pinset.toml")).unwrap();
    pinset
        .run(&["init", "--print"])
        .expect(0)
        .says("# VERSION = \"\"");
    pinset
        .clone()
        .env("VERSION", "16.0")
        .run(&["init"])
        .expect(0);
    assert!(clone.file(".github/pinset.toml").ends_with(super::CONFIG));
    assert!(!clone.path().join("pr-set.json").exists());
    pinset.run(&["sim"]).expect(0).says("All 3 lists merge");
}

#[test]
fn an_entry_is_added_in_the_files_own_style_and_dropped_with_its_comment() {
    let world = Deployment::new();
    let (clone, pinset) = world.checkout();
    pinset
        .run(&["add", "vendor/tools#2"])
        .expect(0)
        .says("./src/tools");
    pinset
        .run(&[
            "add",
            "up rival",
            "--list",
            "web",
            "--before",
            "acme:button",
        ])
        .expect(0);
    pinset
        .run(&[
            "add",
            "https://github.com/other/web/pull/3",
            "--list",
            "web",
        ])
        .expect(0);
    let file = FILE
        .replace(
            "refs/pull/1/head]",
            "refs/pull/1/head, up refs/pull/2/head]",
        )
        .replace(
            "acme/web.git\n",
            "acme/web.git\n    other: https://github.com/other/web.git\n",
        )
        .replace(
            "    - us button\n",
            "    - up rival\n    - us button\n    - other refs/pull/3/head\n",
        );
    assert_eq!(clone.file(PATH), file);

    let old = "      # and more of the line above\n    # - remote: up\n    #   ref: old\n";
    clone.write(
        PATH,
        FILE.replace(
            "    - us",
            &format!("{old}    # A button,\n    # for printing\n    - us"),
        ),
    );
    pinset.run(&["drop", "acme:button"]).expect(0);
    assert_eq!(clone.file(PATH), FILE.replace("    - us button\n", old));
}

#[test]
fn one_command_holds_every_entry_where_it_is() {
    let world = Deployment::new();
    let (_clone, pinset) = world.checkout();
    pinset
        .run(&["bump", "--all"])
        .expect(0)
        .says("It shares its line");
    world.break_fix();
    pinset.run(&["sim"]).expect(0);
    pinset.run(&["bump", "--all"]).expect(0).says("already");
}
