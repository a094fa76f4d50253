//! What is remembered changes only speed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::lab::{Lab, lines};
use crate::support::Oid;

/// Three pins that all change `a.c`, as `b2` and `b3` do.
fn busy() -> (Lab, Vec<Oid>) {
    let lab = Lab::new();
    let add = |line| {
        lab.pin("b1", |change| {
            change.replace(
                "a.c",
                &format!("a_number_{line};"),
                &format!("GGML_OP_N{line};"),
            )
        })
    };
    let pins = [3, 9, 15].map(add).to_vec();
    lab.release("b2", "Two", |change| {
        change.replace("a.c", "a_number_25;", "two;")
    });
    lab.release("b3", "Three", |change| change.write("b.c", "three\n"));
    (lab, pins)
}

fn entries(lab: &Lab) -> Vec<PathBuf> {
    fs::read_dir(lab.pinset.cache().join("results"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// git leaves its objects read-only.
fn replace(entry: &Path, bytes: &[u8]) {
    fs::remove_file(entry).unwrap();
    fs::write(entry, bytes).unwrap();
}

#[test]
fn a_merged_file_that_is_damaged_or_gone_is_merged_again() {
    let damages: [fn(&Path, Vec<u8>); 3] = [
        |entry, _| fs::remove_file(entry).unwrap(),
        |entry, bytes| replace(entry, &bytes[..bytes.len() / 2]),
        |entry, mut bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            replace(entry, &bytes);
        },
    ];
    for damage in damages {
        let (lab, pins) = busy();
        lab.timeless(&pins[..2], &["--tags", "b2"]);
        let mut damaged = 0;
        for entry in entries(&lab) {
            let bytes = fs::read(&entry).unwrap();
            if String::from_utf8_lossy(&bytes).contains("int a_number_1;") {
                damage(&entry, bytes);
                damaged += 1;
            }
        }
        assert_eq!(damaged, 2);
        assert_eq!(lab.report(&pins, &["--tags", "b3"])["ok"], true);
    }
}

#[test]
fn a_tag_between_two_others_has_its_own_fork_point() {
    let (lab, mut pins) = busy();
    let side = lab.pin("b1", |change| {
        change.write("side.c", "int on_a_side_branch;\n")
    });
    lab.repo.tag("b4", side);
    lab.release("b5", "Five", |change| change.write("b.c", "five\n"));
    for (from, file) in [("b3", "late.c"), ("b4", "beside.c")] {
        pins.push(lab.pin(from, |change| change.write(file, "int added_by_a_pin;\n")));
    }
    let report = lab.report(&pins, &["--tags", "b1,b2,b3,b4,b5"]);
    let owed = |pin: usize| {
        let tags = report["tags"].as_array().unwrap().iter();
        let lines = tags.map(|tag| (tag["tag"].as_str().unwrap(), &tag["pins"][pin]["contract"]));
        BTreeMap::from_iter(lines.map(|(tag, contract)| (tag, contract["lines"].as_u64().unwrap())))
    };
    let expected = [("b1", 2), ("b2", 2), ("b3", 2), ("b4", 1), ("b5", 2)];
    assert_eq!(owed(4), expected.into());
}

#[test]
fn a_damaged_entry_only_costs_time() {
    let (lab, pins) = busy();
    let expected = lab.report(&pins, &["--tags", "b2,b3"]);
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
        |bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
        },
    ];
    for damage in damages {
        for entry in entries(&lab) {
            let mut bytes = fs::read(&entry).unwrap();
            if !bytes.is_empty() {
                damage(&mut bytes);
            }
            replace(&entry, &bytes);
        }
        assert_eq!(lab.timeless(&pins, &["--tags", "b2,b3"]), expected);
    }
}

#[test]
fn a_later_run_asks_git_for_no_merge_that_is_known() {
    use std::os::unix::fs::PermissionsExt;
    let (mut lab, pins) = busy();
    let (spy, log, path) = (
        lab.pinset.home().join("git"),
        lab.pinset.home().join("log"),
        std::env::var("PATH").unwrap(),
    );
    fs::write(
        &spy,
        format!(
            "#!/bin/sh\necho \"$*\" >> '{}'\nPATH='{path}' exec git \"$@\"\n",
            log.display()
        ),
    )
    .unwrap();
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    lab.pinset = lab.pinset.clone().env("PATH", lab.pinset.home());
    let merges = |flags: &[&str]| {
        fs::write(&log, "").unwrap();
        lab.run("sim", &pins, flags).expect(0);
        fs::read_to_string(&log)
            .unwrap()
            .matches("merge-tree")
            .count()
    };
    assert_eq!(merges(&["--tags", "b2"]), 3);
    assert_eq!(merges(&["--tags", "b3"]), 0);
    assert_eq!(merges(&["--tags", "b3", "--no-shortcuts"]), 3);
}

#[test]
fn a_change_of_configuration_is_not_answered_from_the_cache() {
    let (lab, pins) = busy();
    let symbol_files =
        || lab.timeless(&pins, &[])["tags"][0]["pins"][0]["contract"]["symbol_files"].take();
    assert_eq!(symbol_files(), 1);
    lab.repo.write(
        ".github/pinset.toml",
        "[contract]\nsymbol_prefixes = [\"OTHER_\"]\n",
    );
    assert_eq!(symbol_files(), 0);
}

#[test]
fn concurrent_runs_share_one_cache() {
    let (lab, pins) = busy();
    let set = lab.pin_file("shared.json", &pins);
    let run = || {
        let flags = [
            "sim",
            "-C",
            lab.repo.dir(),
            "--set",
            &set,
            "--preset",
            "llama.cpp",
            "--offline",
            "--tags",
            "b1..b3",
            "--format",
            "json",
        ];
        lab.pinset.run(&flags).expect(0).json()["tags"].take()
    };
    let all: Vec<_> = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(run))
            .map(|run| run.join().unwrap())
            .into()
    });
    let expected = lab.report(&pins, &["--tags", "b1..b3"])["tags"].take();
    assert!(all.iter().all(|tags| *tags == expected));
}

#[test]
fn the_cache_keeps_to_its_limit_and_leaves_no_scratch() {
    let lab = Lab::new();
    for round in 0..4 {
        let pin = lab.pin("b1", |change| {
            change.write("big.c", lines(&format!("round{round}"), 15_000))
        });
        lab.run("sim", &[pin], &["--cache-mib", "1"]).expect(0);
    }
    let bytes: u64 = entries(&lab)
        .iter()
        .map(|entry| entry.metadata().unwrap().len())
        .sum();
    assert!((300_000..=1 << 20).contains(&bytes), "{bytes}");
    assert_eq!(
        fs::read_dir(lab.pinset.cache().join("scratch"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_users_files_in_the_cache_folder_are_never_pruned() {
    let (lab, pins) = busy();
    let kept = ["scratch/thesis/notes.txt", "results/table.csv"];
    let kept = kept.map(|name| lab.pinset.cache().join(name));
    let abandoned = lab.pinset.cache().join("scratch/pinset-run-old/file");
    for file in kept.iter().chain([&abandoned]) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, vec![b'x'; 2 << 20]).unwrap();
        let folder = fs::File::open(file.parent().unwrap()).unwrap();
        folder.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    // So many blocks were written since the last pruning that one is due.
    fs::write(lab.pinset.cache().join("results/written"), [b'.'; 1000]).unwrap();
    lab.run("sim", &pins, &["--tags", "b2", "--cache-mib", "1"])
        .expect(0);
    assert!(kept.iter().all(|file| file.exists()));
    assert!(!abandoned.exists());
}
