//! Reading a key file, whichever editor last saved it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ssh_key::{Algorithm, PrivateKey, PublicKey};
use zeroize::Zeroizing;

use super::SigningError;

/// The largest key that OpenSSH makes, 16384-bit RSA, takes about 13 KiB.
const MAX_BYTES: usize = 64 * 1024;

pub(super) enum KeyFile {
    Public(PublicKey),
    Private(Box<PrivateFile>),
}

pub(super) struct PrivateFile {
    pub(super) path: PathBuf,
    pub(super) key: PrivateKey,
    /// The key's text, if the file itself is in a form that OpenSSH would reject.
    pub(super) repaired: Option<Zeroizing<String>>,
}

impl KeyFile {
    pub(super) fn read(path: &Path) -> Result<Self, SigningError> {
        let path = path.to_owned();
        let bytes = match read_capped(&path) {
            Ok(bytes) => bytes,
            Err(cause) => return Err(SigningError::Unreadable { path, cause }),
        };
        let text = normalise(&bytes);

        let file = if let Ok(key) = PrivateKey::from_openssh(&*text) {
            let repaired = (text.as_bytes() != *bytes).then_some(text);
            Self::Private(Box::new(PrivateFile { path: path.clone(), key, repaired }))
        } else if let Ok(key) = PublicKey::from_openssh(&text) {
            Self::Public(key)
        } else if text.starts_with("PuTTY-User-Key-File-") {
            return Err(SigningError::Putty { path });
        } else if text.contains("PRIVATE KEY-----") && !text.contains("OPENSSH PRIVATE") {
            return Err(SigningError::LegacyPem { path });
        } else {
            return Err(SigningError::NotAKey { path });
        };

        match file.public_key().algorithm() {
            kind @ (Algorithm::Dsa | Algorithm::Other(_)) => {
                Err(SigningError::Unsupported { path, kind: kind.to_string() })
            }
            _ => Ok(file),
        }
    }

    /// Known even while the private key is encrypted.
    pub(super) fn public_key(&self) -> &PublicKey {
        match self {
            Self::Public(key) => key,
            Self::Private(file) => file.key.public_key(),
        }
    }
}

impl PrivateFile {
    /// The private half of `public`, from `path` without its `.pub`.
    pub(super) fn beside(path: &Path, public: &PublicKey) -> Result<Self, SigningError> {
        let private = path.with_extension("");
        if path.extension().is_some_and(|extension| extension == "pub")
            && private.exists()
            && let KeyFile::Private(file) = KeyFile::read(&private)?
            && file.key.public_key().key_data() == public.key_data()
        {
            return Ok(*file);
        }
        Err(SigningError::NoPrivateHalf { path: path.to_owned() })
    }
}

fn read_capped(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    // Allocated once, because growing would leave copies of the key behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_BYTES + 1));
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is too large to be a key"));
    }
    Ok(bytes)
}

/// As OpenSSH writes it: UTF-8, with LF, and no space around a line.
fn normalise(bytes: &[u8]) -> Zeroizing<String> {
    let decoded = Zeroizing::new(runbooks_record::text::characters(bytes).into_owned());
    let mut text = Zeroizing::new(String::with_capacity(decoded.len() + 1));
    text.extend(decoded.trim().lines().flat_map(|line| [line.trim(), "\n"]));
    text
}
