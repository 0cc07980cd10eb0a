//! `report --receipt`.

use runbooks_runtime::receipt::{Receipt, Seal};

use super::Journal;
use crate::cli::{Person, Reporting};
use crate::failure::Failure;
use crate::ui::{Signals, Signing, Tty};

pub(super) fn text(journal: &Journal, id: &str, request: &Reporting) -> Result<String, Failure> {
    let mut receipt = Receipt::gather(id, |id, from| journal.stored(id, from))?;
    if request.key.is_some() {
        receipt.seal = Some(seal(&receipt, request)?);
    }
    Ok(receipt.text()?)
}

fn seal(receipt: &Receipt, request: &Reporting) -> Result<Seal, Failure> {
    let (by, at) = (Person { name: request.name.clone() }.name(), runbooks_store::now().wall);
    let signing = Signing { name: by.clone(), key: request.key.clone(), is_signed_in: false };
    let statement = receipt.statement(&by, at);
    let mut tty = Tty::open(&Signals::watch()?);
    let signature = signing.sign_text(&[], Seal::NAMESPACE, &statement, tty.as_mut())?;
    Ok(Seal { by, at, signature })
}
