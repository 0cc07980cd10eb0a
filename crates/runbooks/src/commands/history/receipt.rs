//! `report --receipt`.

use runbooks_record::Code;
use runbooks_runtime::receipt::{Receipt, Seal, WRITTEN_BYTES};

use super::Journal;
use crate::cli::{Person, Reporting};
use crate::failure::Failure;
use crate::ui::{self, Signals, Signing, Tty};

pub(super) fn text(journal: &Journal, id: &str, request: &Reporting) -> Result<String, Failure> {
    let within_limit = |bytes| match bytes <= WRITTEN_BYTES {
        true => Ok(()),
        false => Err(Failure::new(
            Code::Limit,
            format!("the receipt of run {id} is past the limit of {} MiB", WRITTEN_BYTES >> 20),
            "keep a backup of the journal instead, with the head that `runbooks report` shows",
        )),
    };
    let mut bytes = 0;
    let mut receipt = Receipt::of(id, |id| {
        let mut entries = Vec::new();
        let stored = journal.stored(id, |sealed| {
            bytes += sealed.body.chars().map(least_width).sum::<usize>();
            entries.push(sealed);
            within_limit(bytes)
        });
        stored.map(|()| entries)
    })?;
    if request.key.is_some() {
        receipt.seal = Some(seal(&receipt, request)?);
    }
    let json = ui::json_text(&receipt, is_spelled_out);
    within_limit(json.len()).map(|()| json)
}

/// ASCII survives a shell's code page, and an editor that normalises Unicode.
fn is_spelled_out(c: char) -> bool {
    !matches!(c, ' '..='~')
}

/// So that a journal which is too large is refused before it is spelled out, or a key is asked for.
fn least_width(c: char) -> usize {
    if is_spelled_out(c) { r"\u0000".len() } else { 1 }
}

fn seal(receipt: &Receipt, request: &Reporting) -> Result<Seal, Failure> {
    let (by, at) = (Person { name: request.name.clone() }.name(), runbooks_store::now().wall);
    let signing = Signing { name: by.clone(), key: request.key.clone(), is_signed_in: false };
    let statement = receipt.statement(&by, at);
    let mut tty = Tty::open(&Signals::watch()?);
    let signature = signing.sign_text(&[], Seal::NAMESPACE, &statement, tty.as_mut())?;
    Ok(Seal { by, at, signature })
}
