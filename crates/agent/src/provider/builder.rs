//! From a user's settings to a model.

use std::env;

use parking_lot::Mutex;
use toolcrib_core::SetupError;

use super::api::Settings;
use super::client::ApiModel;
use super::known::Provider;
use super::server::{CONNECT_TIMEOUT, Choice, SILENCE_TIMEOUT, Server};

/// The settings of an [`ApiModel`]. For a server or a key that is not given, [`build`](Self::build) reads the environment.
///
/// ```no_run
/// # use toolcrib_agent::Provider;
/// let model = Provider::OpenAi
///     .model("deepseek-chat")
///     .base_url("https://api.deepseek.com")
///     .key_variable("DEEPSEEK_API_KEY")
///     .build()?;
/// # Ok::<(), toolcrib_core::SetupError>(())
/// ```
#[must_use]
pub struct ModelBuilder {
    provider: Provider,
    name: String,
    choice: Choice,
    max_output_tokens: Option<u32>,
}

impl Provider {
    /// Starts the settings for one of its models.
    pub fn model(self, name: impl Into<String>) -> ModelBuilder {
        ModelBuilder { provider: self, name: name.into(), choice: Choice::default(), max_output_tokens: None }
    }
}

impl ModelBuilder {
    /// Uses another server. A URL without a path gets the API's usual one, such as `/v1`.
    ///
    /// The provider's own key is not sent there. Give [`key`](Self::key) or [`key_variable`](Self::key_variable).
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.choice.base_url = Some(url.into());
        self
    }

    /// Sets the key, in place of the one in the provider's [variables](Provider::key_variables).
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.choice.key = Some(key.into());
        self
    }

    /// Takes the key from this environment variable, which has to be set, in place of the provider's.
    pub fn key_variable(mut self, name: impl Into<String>) -> Self {
        self.choice.key_variable = Some(name.into());
        self
    }

    /// Limits the length of each reply.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.max_output_tokens = Some(tokens);
        self
    }

    /// Checks the settings. It contacts no server.
    pub fn build(self) -> Result<ApiModel, SetupError> {
        let server = Server::choose(self.provider, self.choice, |name| env::var(name).ok())?;
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT)
            // A redirect would carry a key in a header such as `x-api-key` to another site.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(SetupError::invalid)?;
        let settings = Settings { model: self.name, max_output_tokens: self.max_output_tokens };
        Ok(ApiModel { server, settings, http, refusals: Mutex::default() })
    }
}
