//! The rules that hold a pin against its pull request: `not-in-pr`, `head-moved` and `closed`.

use super::history::History;
use super::rule::{CLOSED, HEAD_MOVED, NOT_IN_PR, commits};
use super::{AuditRow, PullFacts, PullState};
use crate::error::Result;
use crate::model::{CommitId, Pin};

const MAX_COMMITS_LISTED: usize = 10;
const LONGEST_SUBJECT: usize = 100;

/// Only for an allowed entry, when GitHub was asked.
pub fn rows(history: &History, pin: &Pin, not_covered: &mut Vec<String>) -> Result<Vec<AuditRow>> {
    let Some(pull) = history.facts.pull(pin) else {
        let message = format!("{} has no pull request {}", pin.repo, pin.source);
        return Ok(vec![NOT_IN_PR.about(pin, message, "correct the URL")]);
    };
    let mut rows = Vec::new();
    if !history.facts.ships(pin) {
        return Ok(rows);
    }
    if pull.state == PullState::Closed {
        rows.push(CLOSED.about(
            pin,
            "its pull request was closed unmerged, yet it ships",
            "drop it, or move the work to an open pull request",
        ));
    }
    if let Some((carry, original)) = history.facts.original(pin)
        && original.state == PullState::Open
        && !carry.took(original.head)
    {
        let (name, head) = (carry.original_name(), original.head.short());
        let message = format!("it carries `{name}`, whose author has moved on to {head}");
        let fix = format!(
            "review that, then run `pinset swap '{}' '{}#{}' {head}`",
            pin.name(),
            carry.repo,
            carry.number
        );
        rows.push(HEAD_MOVED.about(pin, message, fix));
    }
    let (short, head) = (pin.commit.short(), pull.head.short());
    let mut unproven = |what| {
        not_covered.push(format!(
            "Whether {short} is a commit of {}: its {what} is not at hand.",
            pin.name()
        ));
    };
    if !history.objects.has_commit(pull.head)? {
        unproven("head");
        return Ok(rows);
    }
    let fix = format!("review the pull request and pin one of its commits; its head is {head}");
    // Any commit of a fork network can be fetched through any pull request's repository, so only
    // ancestry from the head shows that it belongs. Unlike GitHub's listing, that has no limit.
    if !history.contains(pull.head, pin.commit)? {
        if history.has(pin)? && history.contains(pin.commit, pull.head)? {
            let message = format!("{short} is not in the pull request, but ahead of its head");
            let fix = format!("push it to the pull request's branch, or pin its head, {head}");
            rows.push(NOT_IN_PR.about(pin, message, fix));
            return Ok(rows);
        }
        let message =
            format!("{short} is not in the pull request; a force-push may have removed it");
        rows.push(NOT_IN_PR.about(pin, message, fix));
        return Ok(rows);
    }
    let mut not_new = vec![pin.commit];
    if history.objects.has_commit(pull.base)? {
        if let Some(base) = base_without_pull(history, pull)? {
            if history.contains(base, pin.commit)? {
                let message = format!("{short} is a commit of the pull request's base branch");
                rows.push(NOT_IN_PR.about(pin, message, fix));
                return Ok(rows);
            }
            not_new.push(base);
        }
    } else {
        unproven("base");
    }
    if !history.contains(history.facts.upstream_head(), pull.head)? {
        not_new.push(history.facts.upstream_head());
    }
    let later = history.objects.commits_only_in(pull.head, &not_new)?;
    if !later.is_empty() {
        let (count, list) = (commits(later.len()), list(history, &later)?);
        let message = format!("the pull request has {count} past the pin: {list}");
        let fix = format!("review them, then run `pinset bump '{}'`", pin.name());
        rows.push(HEAD_MOVED.about(pin, message, fix));
    }
    Ok(rows)
}

/// The base branch as it was before it took the pull request. A fast-forward leaves no trace of that.
fn base_without_pull(history: &History, pull: &PullFacts) -> Result<Option<CommitId>> {
    match pull.state {
        PullState::Merged(merge) if history.contains(pull.base, pull.head)? => match merge {
            Some(merge) if merge != pull.head && history.objects.has_commit(merge)? => {
                Ok(history.objects.commit(merge)?.parents.first().copied())
            }
            _ => Ok(None),
        },
        _ => Ok(Some(pull.base)),
    }
}

fn list(history: &History, latest_first: &[CommitId]) -> Result<String> {
    let mut items = Vec::new();
    for &commit in latest_first.iter().take(MAX_COMMITS_LISTED) {
        let subject = history.objects.commit(commit)?.subject;
        items.push(format!("{} {subject:.LONGEST_SUBJECT$}", commit.short()));
    }
    if latest_first.len() > items.len() {
        items.push(format!("and {} earlier", latest_first.len() - items.len()));
    }
    Ok(items.join("; "))
}
