//! Reports stay short, and fit whatever limit they are given.

use super::hostile::{report_full_of, skeleton};
use super::*;
use crate::report::Report;

/// The lines that show before any fold is opened.
fn visible_lines(markdown: &str) -> usize {
    let outside_folds = markdown
        .split("<details>")
        .map(|piece| piece.rsplit("</details>").next().unwrap());
    outside_folds
        .flat_map(str::lines)
        .filter(|line| !line.is_empty())
        .count()
}

fn forty_three_by_sixteen(outcome: impl Fn(u8, u8) -> PinOutcome) -> Report {
    let on = |number| {
        tag(
            number,
            (1..=43).map(|pin| outcome(pin, number)).collect(),
            vec![],
        )
    };
    Report::assemble(parts((1..=16).map(on).collect(), None))
}

#[test]
fn a_large_passing_set_fits_one_screen() {
    let report = forty_three_by_sixteen(|pin, _| clean(pin));
    let comment = report.markdown(65_000, None).unwrap();
    assert!(visible_lines(&comment) <= 8, "{comment}");
    assert!(
        comment.contains("| b1 (aged) to b16 (newest), 16 tags | 43 pins |"),
        "{comment}"
    );
    assert!(report.text(120).unwrap().lines().count() <= 10);
}

#[test]
fn sixteen_hundred_conflicted_files_are_counted_not_listed() {
    let paths: Vec<_> = (0..1600).map(|file| format!("src/file-{file}.c")).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let report = Report::assemble(parts(vec![tag(1, vec![refused(1, &paths)], vec![])], None));
    let comment = report.markdown(usize::MAX, None).unwrap();
    assert!(
        comment.contains("| 1600 files |") && comment.len() < 3000,
        "{comment}"
    );
    assert!(report.text(120).unwrap().lines().count() < 50);
}

#[test]
fn a_wide_table_is_wrapped_for_the_terminal() {
    let report = forty_three_by_sixteen(|pin, tag| match pin {
        1..=3 if tag > 8 => refused(pin, &["src/first/long-name.c", "src/second/long-name.c"]),
        _ => clean(pin),
    });
    let text = anstream::adapter::strip_str(&report.text(120).unwrap()).to_string();
    let mut prose = text.lines().filter(|line| !line.contains("pinset mix"));
    assert!(prose.all(|line| line.chars().count() <= 120), "{text}");
    let header = |line: &str| line.contains("broken by") && line.contains("next step");
    assert!(text.lines().any(header), "{text}");
}

#[test]
fn detail_is_cut_before_failures_are() {
    let report = forty_three_by_sixteen(|pin, tag| {
        if pin % 16 < tag {
            refused(pin, &["a.c", "b.c"])
        } else {
            clean(pin)
        }
    });
    let whole = report.markdown(65_000, None).unwrap();
    assert!(whole.contains("<<<<<<<") && !whole.contains("Cut to fit"));

    let cut = report.markdown(9000, None).unwrap();
    assert!(
        !cut.contains("<<<<<<<") && cut.contains("Cut to fit"),
        "{cut}"
    );
    for pin in 1..=43 {
        assert!(cut.contains(&format!("| [upstream#{pin}](")), "{cut}");
    }
}

#[test]
fn every_limit_is_kept_in_bytes_with_the_markup_whole() {
    let report = report_full_of(&"→`|\n".repeat(2000));
    let whole = report.markdown(usize::MAX, None).unwrap();
    let mut limit = whole.len() - 1;
    while limit > 0 {
        let cut = report.markdown(limit, None).unwrap();
        assert!(cut.len() <= limit);
        assert!(limit < 40 || cut.contains("Cut to fit"), "{cut}");
        skeleton(&cut);
        limit = cut.len().saturating_sub(1);
    }
}

#[test]
fn a_stored_report_reads_back_the_same() {
    let report = report_full_of("text");
    let stored = serde_json::to_string(&report).unwrap();
    assert_eq!(serde_json::from_str::<Report>(&stored).unwrap(), report);
}
