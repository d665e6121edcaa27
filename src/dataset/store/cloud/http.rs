//! The layer between a cloud's client and its connections. It applies amendments, and fetches listings whole.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{ClientOptions, HeaderValue};

use crate::dataset::store::object::cloud::{AMENDMENT, Amendment, Headers, SideRequest};

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What this layer has to know of one cloud.
#[async_trait]
pub(in crate::dataset::store) trait Protocol: Send + Sync {
    /// Replaces the signature of a request that has been changed.
    async fn sign_again(&self, request: &mut HttpRequest) -> Result<(), Failure>;

    /// One page of a listing, as the client is to see it.
    fn normalize_listing(&self, page: Bytes) -> Bytes {
        page
    }
}

/// A client that connects through this must get its credentials from elsewhere, or their requests would be amended too.
pub(in crate::dataset::store) struct Connector(pub Arc<dyn Protocol>);

struct Layer {
    connection: HttpClient,
    protocol: Arc<dyn Protocol>,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Layer {
            connection: ReqwestConnector::default().connect(options)?,
            protocol: self.0.clone(),
        }))
    }
}

#[async_trait]
impl HttpService for Layer {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        match AMENDMENT.try_with(Amendment::clone) {
            Ok(Amendment::Instead(side_request)) => {
                return self.send_instead(request, &side_request).await;
            }
            Ok(Amendment::Add(headers)) if !headers.is_empty() => {
                add_headers(&mut request, headers).map_err(unsent)?;
                self.protocol
                    .sign_again(&mut request)
                    .await
                    .map_err(unsent)?;
            }
            _ => {}
        }

        let is_head = request.method() == "HEAD";
        let is_listing = is_listing(&request);
        let mut response = self.execute(request).await?;
        if is_head {
            // The client passes on extensions, but only the headers that it knows.
            let headers = response.headers().clone();
            response.extensions_mut().insert(headers);
        }
        if !is_listing {
            return Ok(response);
        }
        let (parts, body) = response.into_parts();
        let page = self
            .protocol
            .normalize_listing(body.bytes().await.map_err(cut_off)?);
        Ok(HttpResponse::from_parts(parts, page.into()))
    }
}

impl Layer {
    /// S3 reports two passing faults with statuses that the client takes for final. As 503, they are tried again.
    async fn execute(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        const PASSING_FAULTS: [&str; 2] =
            ["<Code>RequestTimeout<", "<Code>ConditionalRequestConflict<"];

        let response = self.connection.execute(request).await?;
        if !matches!(response.status().as_u16(), 400 | 409) {
            return Ok(response);
        }
        let (mut parts, body) = response.into_parts();
        let body = body.bytes().await.map_err(cut_off)?;
        let text = String::from_utf8_lossy(&body);
        if PASSING_FAULTS.iter().any(|code| text.contains(code)) {
            parts.status = 503.try_into().unwrap_or(parts.status);
        }
        Ok(HttpResponse::from_parts(parts, body.into()))
    }

    async fn send_instead(
        &self,
        mut request: HttpRequest,
        side_request: &SideRequest,
    ) -> Result<HttpResponse, HttpError> {
        redirect(&mut request, side_request).map_err(unsent)?;
        self.protocol
            .sign_again(&mut request)
            .await
            .map_err(unsent)?;
        let response = self.execute(request).await?;
        let status = response.status().as_u16();
        if matches!(status, 408 | 429 | 500 | 502..) {
            // The client tries again.
            return Ok(response);
        }
        let body = response.into_body().bytes().await.map_err(cut_off)?;
        _ = side_request.answer.set((status, body));
        Ok(HttpResponse::new(Bytes::new().into()))
    }
}

fn add_headers(request: &mut HttpRequest, headers: Headers) -> Result<(), Failure> {
    for (name, value) in headers {
        if value.is_empty() {
            request.headers_mut().remove(name);
        } else {
            request
                .headers_mut()
                .insert(name, HeaderValue::try_from(value)?);
        }
    }
    Ok(())
}

fn redirect(request: &mut HttpRequest, side_request: &SideRequest) -> Result<(), Failure> {
    *request.method_mut() = side_request.method.parse()?;
    if !side_request.query.is_empty() {
        let separator = if request.uri().query().is_some() {
            '&'
        } else {
            '?'
        };
        *request.uri_mut() =
            format!("{}{separator}{}", request.uri(), side_request.query).parse()?;
    }
    // A customer's key goes only with requests for an object's bytes or metadata.
    let names: Vec<_> = request.headers().keys().cloned().collect();
    for name in names {
        if name.as_str().contains("encryption") {
            request.headers_mut().remove(name);
        }
    }
    Ok(())
}

fn is_listing(request: &HttpRequest) -> bool {
    let mut pairs = request.uri().query().unwrap_or_default().split('&');
    pairs.any(|pair| pair == "list-type=2" || pair == "comp=list")
}

/// The client repeats a request that fails so. It would not if it found the body broken off itself.
fn cut_off(error: HttpError) -> HttpError {
    HttpError::new(HttpErrorKind::Request, error)
}

fn unsent(failure: Failure) -> HttpError {
    HttpError::new_boxed(HttpErrorKind::Unknown, failure)
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Layer")
    }
}
