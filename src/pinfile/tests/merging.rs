use proptest::prelude::*;

use super::*;

fn merged(base: &str, ours: &str, theirs: &str) -> Result<String, String> {
    let result = merge(&pins(base), &pins(ours), &pins(theirs));
    result.map(|pins| words(&pins)).map_err(|error| error.cause)
}

fn merged_text(base: &str, ours: &str, theirs: &str) -> Result<String, String> {
    merge_files(Some(&file(base)), &file(ours), &file(theirs), |_| None)
        .map(|file| String::from_utf8(file.bytes()).unwrap())
        .map_err(|error| error.cause)
}

#[test]
fn a_diff_names_each_change_and_the_fewest_moves() {
    let changes = diff(&pins("1 2 3 4? 5 6"), &pins("6 1' 2? 7 4 5"));
    let summary = changes.iter().map(|change| {
        let flags = [
            (change.before.is_none(), "added"),
            (change.after.is_none(), "dropped"),
            (change.moved, "moved"),
            (change.repinned(), "repinned"),
            (change.made_optional(), "optional"),
            (change.made_required(), "required"),
        ];
        let pin = change.after.as_ref().or(change.before.as_ref()).unwrap();
        let flags: String = flags
            .iter()
            .filter(|flag| flag.0)
            .map(|flag| flag.1)
            .collect();
        format!("{} {flags}", pin.source)
    });
    assert_eq!(
        summary.collect::<Vec<_>>(),
        [
            "6 moved",
            "1 repinned",
            "2 optional",
            "7 added",
            "4 required",
            "3 dropped"
        ]
    );
    let [dropped] = &diff(&pins("1 1'"), &pins("1'"))[..] else {
        panic!("one change was expected")
    };
    assert_eq!(dropped.before.as_ref(), pins("1").first());
}

#[test]
fn edits_that_leave_no_doubt_are_combined() {
    for (ours, theirs, expected) in [
        ("1' 2 3", "1 2' 3", "1' 2' 3"),
        ("1' 2 3", "1? 2 3", "1'? 2 3"),
        ("1' 2 3 4", "1' 2' 3 4", "1' 2' 3 4"),
        ("1 3", "1 2 3'", "1 3'"),
        ("1 3", "1 2", "1"),
        ("4 1 2 3", "1 2 3 5", "4 1 2 3 5"),
        ("1 2 3 4", "1' 2 3 4 5", "1' 2 3 4 5"),
        ("1 2", "1 2 3 4", "1 2 4"),
        ("3 1 2", "1 2 3'", "3' 1 2"),
    ] {
        assert_eq!(merged("1 2 3", ours, theirs).as_deref(), Ok(expected));
    }
}

#[test]
fn a_guess_about_order_or_identity_is_refused_by_name() {
    for (ours, theirs, reason) in [
        (
            "1 2 3 4",
            "1 2 3 5",
            "acme#4 and acme#5 are added at the same place",
        ),
        (
            "1 4 3",
            "1 5 3",
            "acme#4 and acme#5 are added at the same place",
        ),
        ("1' 2 3", "1'' 2 3", "acme#1 is pinned to"),
        ("1 2 3 4", "1 2 3 4'", "acme#4 is pinned to"),
        ("1 2 3 4", "1 2 3 4?", "acme#4 is added as required"),
        ("1 3", "1 2' 3", "acme#2 is dropped on one side"),
        ("1 2", "3 1 2", "acme#3 is dropped on one side"),
        ("4 1 2 3", "1 2 3 4", "differently"),
        (
            "2 1 3",
            "1 4 2 3",
            "order acme#2 and acme#1 and acme#4 differently",
        ),
        ("1 2 3 1", "1 2' 3", "acme#1 is listed twice"),
    ] {
        let cause = merged("1 2 3", ours, theirs).unwrap_err();
        assert!(cause.contains(reason), "{ours} + {theirs}: {cause}");
    }
    let mut twin = pins("1 5");
    twin[1].commit = commit(4, 0);
    let cause = merge(&pins("1"), &pins("4 1"), &twin).unwrap_err().cause;
    assert!(cause.contains("acme#4 and acme#5 are added at the same commit"));
}

#[test]
fn text_outside_the_list_and_other_keys_of_an_entry_are_merged_too() {
    let text = |words| text_of(&pins(words));
    let noted = |text: String| text.replace("false}", "false, \"note\": \"x\"}");
    let ours = text("1 2'?").replace("first", "one");
    let theirs = noted(text("1' 2?")).replace("third", "three");
    let expected = noted(text("1' 2'?"))
        .replace("first", "one")
        .replace("third", "three");
    assert_eq!(merged_text(&text("1 2?"), &ours, &theirs), Ok(expected));

    let clash = merged_text(&text("1 2?"), &ours, &theirs.replace("first", "uno"));
    assert!(clash.unwrap_err().contains("outside"));
    let clash = merged_text(&text("1 2?"), &theirs.replace("\"x\"", "\"y\""), &theirs);
    assert!(
        clash
            .unwrap_err()
            .contains("both sides rewrote the entry acme#2")
    );
}

/// The set `1 2 3 4 5` after a few edits.
fn edited_set() -> impl Strategy<Value = Vec<Pin>> {
    prop::collection::vec((0..5, 0..60_usize, 0..60_usize), 0..3).prop_map(|steps| {
        let mut set = pins("1 2 3 4 5");
        for (action, a, b) in steps {
            let index = a % set.len();
            let new = pins(&(6 + b % 3).to_string()).remove(0);
            match action {
                0 => drop(set.remove(index)),
                1 => set[index].commit.0[1] = 1 + b as u8 % 2,
                2 => set[index].required = false,
                3 if !set.iter().any(|pin| pin.same_pr(&new)) => {
                    set.insert(a % (set.len() + 1), new)
                }
                _ => {
                    let pin = set.remove(index);
                    set.insert(b % (set.len() + 1), pin);
                }
            }
        }
        set
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_merge_is_symmetric_loses_no_edit_and_is_written_as_it_reads(
        ours in edited_set(),
        theirs in edited_set(),
    ) {
        let base = pins("1 2 3 4 5");
        let result = merge(&base, &ours, &theirs).ok();
        prop_assert_eq!(&result, &merge(&base, &theirs, &ours).ok());
        let written = merged_text(&text_of(&base), &text_of(&ours), &text_of(&theirs)).ok();
        prop_assert_eq!(written, result.as_deref().map(text_of));
        let Some(result) = result else { return Ok(()) };

        let place = |set: &[Pin], pin: &Pin| set.iter().position(|other| other.same_pr(pin));
        for side in [&ours, &theirs] {
            for change in diff(&base, side) {
                let Some(pin) = &change.after else {
                    prop_assert_eq!(place(&result, &change.before.unwrap()), None);
                    continue;
                };
                let kept = &result[place(&result, pin).unwrap()];
                prop_assert!(kept.commit == pin.commit || !change.repinned());
                prop_assert!(pin.required || !kept.required);
            }
            // An order that a side chose, as against one that it left alone, holds.
            for (a, b) in side.iter().flat_map(|a| side.iter().map(move |b| (a, b))) {
                let order = |set| Some(place(set, a)? < place(set, b)?);
                prop_assert!(order(side) == order(&base) || order(&result).is_none_or(|o| Some(o) == order(side)));
            }
        }
    }
}
