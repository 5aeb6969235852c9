//! One request, from the conversation to the reply.

use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use reqwest::{Response, Url};
use serde_json::Map;
use toolcrib_core::async_trait;

use super::api::{Decoded, Decoder, Exchange, Settings, Stop};
use super::errors::{Failure, error_in};
use super::events::EventSplitter;
use super::images;
use super::refusals::{Refusals, Suspects};
use super::replay::Origin;
use super::server::{Key, Server};
use crate::{Model, ModelError, Reply, Request, TextSink};

/// A server that never stops must not fill the memory. Each token comes wrapped in some 200 bytes.
const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;
const CUT_OFF: &str = "its arguments were cut off at your limit of output. Do the work in smaller steps.";

/// A model behind a [`Provider`](crate::Provider)'s API. Its replies are always streamed.
///
/// It takes any conversation. Thinking goes back only to the model that it came from, and an image that the API would
/// refuse, or did refuse, is sent as a note. A rejection that may be for an image or for thinking is a transient
/// error, and the next attempt leaves that out. [`ModelBuilder`](crate::ModelBuilder) has an example.
pub struct ApiModel {
    pub(super) server: Server,
    pub(super) settings: Settings,
    pub(super) http: reqwest::Client,
    pub(super) refusals: Mutex<Refusals>,
}

#[async_trait]
impl Model for ApiModel {
    fn name(&self) -> Option<&str> {
        Some(&self.settings.model)
    }

    async fn reply(&self, request: Request<'_>, on_text: TextSink<'_>) -> Result<Reply, ModelError> {
        let (exchange, suspects) = self.prepare(request);
        let Decoded { mut reply, stop, replay } = match self.exchange(exchange, on_text).await {
            Ok(decoded) => decoded,
            Err(Failure::Rejected(error)) => return Err(self.rejected(error, &suspects)),
            Err(Failure::Other(error)) => return Err(error),
        };
        self.apply_stop(&mut reply, stop)?;
        self.origin().seal(&mut reply, replay);
        Ok(reply)
    }
}

impl ApiModel {
    fn origin(&self) -> Origin<'_> {
        Origin { api: self.server.api.name, site: &self.server.site, model: &self.settings.model }
    }

    fn refusals(&self) -> MutexGuard<'_, Refusals> {
        self.refusals.lock()
    }

    fn prepare(&self, request: Request<'_>) -> (Exchange, Suspects) {
        let mut messages = request.messages.to_vec();
        let mut suspects = Suspects::default();
        self.origin().unseal(&mut messages, &self.refusals(), &mut suspects);
        images::fit(&mut messages, self.server.api.images, &self.refusals(), &mut suspects);
        let exchange = (self.server.api.encode)(&self.settings, Request { messages: &messages, ..request });
        (exchange, suspects)
    }

    /// It is worth another attempt if that can leave something out.
    fn rejected(&self, error: ModelError, suspects: &Suspects) -> ModelError {
        // A name such as `kimi-k2-thinking` says nothing of the cause.
        let rejection = error.to_string().replace(&self.settings.model, "");
        let Some(suspect) = self.refusals().blame(&rejection, suspects) else { return error };
        let why = format!("{error} (the cause may be {suspect}, which the next attempt leaves out)");
        ModelError::new(why).transient(Some(Duration::ZERO))
    }

    async fn exchange(&self, exchange: Exchange, on_text: TextSink<'_>) -> Result<Decoded, Failure> {
        let Exchange { endpoint, body, mut decoder } = exchange;
        let mut request = self.http.post(self.url_of(&endpoint)).json(&body);
        drop(body);
        for &(name, value) in self.server.api.headers {
            request = request.header(name, value);
        }
        request = match &self.server.key {
            Some(Key { value, header: Some(header), .. }) => request.header(*header, value),
            Some(key) => request.bearer_auth(&key.value),
            None => request,
        };
        let mut response = request.send().await.map_err(|error| self.server.connection_failed(&error))?;
        self.server.has_answered.store(true, Ordering::Relaxed);
        if !response.status().is_success() {
            let body = start_of_body(&mut response).await;
            return Err(self.server.http_failure(response.status(), response.headers(), &body));
        }
        self.read_events(response, &mut *decoder, on_text).await?;
        Ok(decoder.finish().ok_or_else(|| self.server.broke_off())?)
    }

    /// The base URL's own query stays, because Azure has its version there.
    fn url_of(&self, endpoint: &str) -> Url {
        let (path, query) = endpoint.rsplit_once('?').unwrap_or((endpoint, ""));
        let mut url = self.server.base_url.clone();
        url.set_path(&format!("{}{path}", self.server.base_url.path()));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    async fn read_events(
        &self,
        mut response: Response,
        decoder: &mut dyn Decoder,
        on_text: TextSink<'_>,
    ) -> Result<(), Failure> {
        let mut splitter = EventSplitter::default();
        let mut length = 0;
        loop {
            let chunk = response.chunk().await.map_err(|error| self.server.connection_failed(&error))?;
            length += chunk.as_ref().map_or(0, |bytes| bytes.len());
            if length > MAX_STREAM_BYTES {
                let why = format!("the reply from {} is over {} MB", self.server.site, MAX_STREAM_BYTES >> 20);
                return Err(ModelError::new(why).into());
            }
            let events = match &chunk {
                Some(bytes) => splitter.push(bytes),
                None => splitter.finish(),
            };
            for event in events {
                let event = event.map_err(|_| self.server.broke_off())?;
                if let Some(error) = error_in(&event) {
                    return Err(self.server.reported(error));
                }
                if decoder.push(&event, on_text).is_break() {
                    return Ok(());
                }
            }
            if chunk.is_none() {
                return Ok(());
            }
        }
    }

    fn apply_stop(&self, reply: &mut Reply, stop: Stop) -> Result<(), ModelError> {
        match stop {
            Stop::Done => Ok(()),
            Stop::CutOff => {
                reply.is_cut_off = true;
                if let Some(last) = reply.calls.last_mut()
                    && last.arguments.as_object().is_none_or(Map::is_empty)
                {
                    last.flaw = Some(CUT_OFF.into());
                }
                Ok(())
            }
            Stop::Refused(reason) => {
                Err(ModelError::new(format_args!("the model refused to answer ({})", self.server.quote(&reason))))
            }
            Stop::Failed(reason) => {
                Err(ModelError::new(format_args!("the model's reply failed ({})", self.server.quote(&reason)))
                    .transient(None))
            }
        }
    }
}

async fn start_of_body(response: &mut Response) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}
