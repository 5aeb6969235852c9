//! Keeping a project's secrets out of a conversation, while its programs still get them.
//!
//! [`Secrets`] knows values: those in the project's `.env` files, and those that it is told of. It replaces each by a
//! *stand-in* such as `[secret:API_KEY]`. It never goes by a pattern, so text that only looks like a key stays as it is.
//!
//! | To | Use |
//! |---|---|
//! | Mask any text | [`Secrets::mask`] |
//! | Mask output that comes in pieces | [`Secrets::stream`] |
//! | Show a file, and take an edit of it back | [`Secrets::show`], [`MaskedFile`] |
//! | Keep a secret masked in later processes, when its file has gone | [`Secrets::remember_in`] |
//! | Tell a secret variable from a setting | [`Secrecy`] |
//!
//! ```
//! use toolcrib_secrets::Secrets;
//!
//! let secrets = Secrets::default();
//! let file = secrets.open(".env".as_ref(), b"PORT=3000\nAPI_KEY=k7Qx91bZp2\n");
//! assert_eq!(file.shown(), Some(&b"PORT=3000\nAPI_KEY=[secret:API_KEY]\n"[..]));
//! assert_eq!(secrets.mask("bad key k7Qx91bZp2"), "bad key [secret:API_KEY]");
//!
//! let edited = file.restore(b"API_KEY=[secret:API_KEY]\n").unwrap();
//! assert_eq!(&*edited, b"API_KEY=k7Qx91bZp2\n");
//! ```
//!
//! Masking stops accidents. A program that can read a secret can also print it in a form that is not known here.

pub mod dotenv;
mod env_files;
mod finder;
mod forms;
mod masked_file;
mod memory;
mod secrecy;
mod secrets;
mod stream;
mod table;
mod text;

pub use crate::masked_file::{MaskedFile, StrayStandIn};
pub use crate::secrecy::Secrecy;
pub use crate::secrets::Secrets;
pub use crate::stream::MaskedStream;
