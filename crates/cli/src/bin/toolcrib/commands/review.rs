//! `toolcrib review`, and the short review that ends `toolcrib run`

use std::fs;

use anyhow::{Context, Result};
use toolcrib::review::{Review, ReviewError, Subject};
use toolcrib::{Secrets, Setup};

use super::history;
use crate::args::ReviewArgs;
use crate::print;
use crate::status::Status;

pub(super) fn run(setup: &Setup, args: &ReviewArgs) -> Result<Status> {
    let subject = match &args.conversation {
        Some(id) => Subject::Conversation(id.clone()),
        None if args.all => Subject::All,
        None => Subject::Latest,
    };
    let review = match read(setup, &subject, &secrets(setup, args)?)? {
        Ok(review) => review,
        Err(error) => {
            print::error(error);
            return Ok(Status::Failed);
        }
    };
    if let Some(file) = &args.html {
        fs::write(file, review.to_html()).with_context(|| format!("cannot write {}", file.display()))?;
    }
    if args.json {
        print::json(&serde_json::to_value(&review)?)?;
    } else if review.is_empty() {
        print::info("Nothing has been done in this workspace yet.");
    } else {
        print::result(&review.to_string())?;
    }
    Ok(Status::Success)
}

/// The run is over whatever happens here, so a failure is only a warning.
#[cfg(feature = "agent")]
pub(super) fn after_run(setup: &Setup, conversation: String, secrets: &Secrets) {
    match read(setup, &Subject::Conversation(conversation), secrets) {
        Ok(Ok(review)) => {
            let summary = review.summary();
            if !summary.is_empty() {
                print::info(format_args!("\n{summary}"));
            }
        }
        // It made no call, or there is no home folder to keep a record in.
        Ok(Err(ReviewError::NoSuchConversation(_))) | Err(_) => {}
        Ok(Err(error)) => print::warning(format_args!("there is no review: {error}")),
    }
}

/// The outer error is one of usage, and so has another exit status.
fn read(setup: &Setup, subject: &Subject, secrets: &Secrets) -> Result<Result<Review, ReviewError>> {
    let checkpoints = history::open(setup)?;
    let log = setup.audit_log().context("there is no home folder, so no log")?;
    let review = Review::of(subject, &checkpoints, &log, secrets);
    checkpoints.take_warnings().into_iter().for_each(print::warning);
    Ok(review)
}

/// The config may be what the model broke. The user can do without it, but a page that is passed on cannot.
fn secrets(setup: &Setup, args: &ReviewArgs) -> Result<Secrets> {
    match setup.read() {
        Ok(configuration) => Ok(configuration.settings().secrets()),
        Err(error) if args.html.is_some() => Err(error).context("the page needs the config, to know what to mask"),
        Err(error) => {
            print::warning(error);
            let workspace = setup.workspace()?;
            let secrets = Secrets::of_project(workspace.root());
            if let (Some(state), Some(top)) = (setup.state_folder(), workspace.project_folders().first()) {
                secrets.remember_in(state, top.main_path());
            }
            Ok(secrets)
        }
    }
}
