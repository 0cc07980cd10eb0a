mod enrolment;
mod file;
mod openssh;
mod reviews;
mod verification;

use jiff::Timestamp;
use ssh_key::private::{EcdsaKeypair, Ed25519Keypair};
use ssh_key::public::{self, EcdsaPublicKey, KeyData};
use ssh_key::sha2::{Digest, Sha256};
use ssh_key::{
    Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey, Signature, SigningKey, SshSig,
};

use super::*;

const NAMESPACE: &str = "approval@test";
const MESSAGE: &[u8] = b"approve gate 7";

fn now() -> Timestamp {
    "2030-06-15T12:00:00Z".parse().unwrap()
}

fn ed25519(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

/// The P-256 key whose secret is `0x01` repeated.
fn p256() -> PrivateKey {
    let point = "046ff03b949241ce1dadd43519e6960e0a85b41a69a05c328103aa2bce1594ca16\
                 3c4f753a55bf01dc53f6c0b0c7eee78b40c6ff7d25a96e2282b989cef71c144a";
    EcdsaKeypair::NistP256 { public: point.parse().unwrap(), private: [1; 32].into() }.into()
}

fn text(key: impl Into<KeyData>) -> String {
    PublicKey::from(key.into()).to_openssh().unwrap()
}

/// Parses `file` with `KEY` standing for `key`.
fn signers(file: &str, key: impl Into<KeyData>) -> AllowedSigners {
    AllowedSigners::parse(&file.replace("KEY", &text(key))).unwrap()
}

fn sign(key: &PrivateKey) -> String {
    key.sign(NAMESPACE, HashAlg::Sha512, MESSAGE).unwrap().to_pem(LineEnding::LF).unwrap()
}

fn armor(key: KeyData, algorithm: Algorithm, bytes: &[u8]) -> String {
    let signature = Signature::new(algorithm, bytes).unwrap();
    SshSig::new(key, NAMESPACE, HashAlg::Sha512, signature).unwrap().to_pem(LineEnding::LF).unwrap()
}

/// A FIDO2 token in software, following OpenSSH's `PROTOCOL.u2f`.
struct Token(PrivateKey);

impl Token {
    fn of_each_type() -> [Self; 2] {
        [Self(ed25519(1)), Self(p256())]
    }

    fn key(&self) -> KeyData {
        match self.0.public_key().key_data() {
            KeyData::Ed25519(key) => KeyData::SkEd25519(public::SkEd25519::new(*key, "ssh:")),
            KeyData::Ecdsa(EcdsaPublicKey::NistP256(point)) => {
                KeyData::SkEcdsaSha2NistP256(public::SkEcdsaSha2NistP256::new(*point, "ssh:"))
            }
            other => panic!("no token holds {other:?}"),
        }
    }

    fn sign(&self, flags: u8) -> String {
        self.sign_claiming(flags, flags)
    }

    /// Signs over one set of flags and reports another.
    fn sign_claiming(&self, signed: u8, claimed: u8) -> String {
        fn raw(key: &impl SigningKey, data: &[u8]) -> Signature {
            key.try_sign(data).unwrap()
        }
        // Every counter byte has the presence bit, to catch flags read from the wrong place.
        let counter = [1; 4];
        let data = SshSig::signed_data(NAMESPACE, HashAlg::Sha512, MESSAGE).unwrap();
        let data = [&Sha256::digest("ssh:")[..], &[signed], &counter, &Sha256::digest(data)];
        let bytes = [raw(&self.0, &data.concat()).as_bytes(), &[claimed], &counter].concat();
        armor(self.key(), self.key().algorithm(), &bytes)
    }
}
