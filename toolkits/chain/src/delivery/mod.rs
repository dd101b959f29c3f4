//! What has been sent of each file, and what that means when a file of the same name is seen again.

mod content;
mod digest;
mod history;
mod ledger;
pub(crate) mod rotation;
mod sight;
mod stamp;
mod state;
mod tentative;

pub(crate) use content::HashedFile;
pub(crate) use digest::Mark;
pub(crate) use history::{Verdict, judge};
pub use ledger::Ledger;
pub(crate) use sight::Sight;
pub(crate) use stamp::{Identity, Stamp};
pub(crate) use state::Stage;
pub use state::{Delivery, STATE_VERSION};
pub(crate) use tentative::{Flowed, Run, Standing, Tentative};
