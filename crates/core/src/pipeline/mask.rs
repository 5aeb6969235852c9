//! Keeping secrets out of results, and their stand-ins out of commands.

use toolcrib_secrets::Secrets;

use crate::{Arguments, Content, Context, Effect, Output, ToolError};

pub(super) fn mask_output(output: &mut Output, secrets: &Secrets) {
    for block in &mut output.content {
        if let Content::Text(text) = block {
            secrets.mask_in_place(text);
        }
    }
    if let Some(structured) = &mut output.structured {
        secrets.mask_json(structured);
    }
}

/// A command may name a `.env` file that is among dependencies, or outside the project.
pub(super) fn learn_files_read(cx: &Context, effects: &[Effect]) {
    for effect in effects.iter().filter_map(Effect::facts).flat_map(|facts| &facts.files) {
        if let Effect::Read(path) = effect {
            cx.secrets().add_file(path.real());
        }
    }
}

/// An edit turns a stand-in into its value again. Any other way to write would put the stand-in in the value's place.
pub(super) fn refuse_stand_ins(cx: &Context, arguments: &Arguments, effects: &[Effect]) -> Result<(), ToolError> {
    let spec = cx.spec();
    let only_reads =
        |effect: &Effect| matches!(effect, Effect::Read(_)) || effect.facts().is_some_and(|facts| facts.only_reads);
    if spec.read_only || spec.edits_files || spec.ends_run || (!effects.is_empty() && effects.iter().all(only_reads)) {
        return Ok(());
    }
    match cx.secrets().stand_in_in(&arguments.json().to_string()) {
        None => Ok(()),
        Some(stand_in) => Err(ToolError::denied(format_args!(
            "Denied: {stand_in} only stands for a secret, and could be written over the real value. Programs read the \
             real value from its file. To change that file, use an edit, which keeps the value."
        ))),
    }
}
