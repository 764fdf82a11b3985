//! A client's call, to and from bytes.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{INTERFACES, LARGEST_CALL, Refusal, RunName};
use crate::bench::plan::Request;
use crate::bench::record::{Need, Selection, check_label};

#[derive(Debug, PartialEq)]
pub struct Call {
    pub method: Result<Method, Refusal>,
    /// The client takes several replies.
    pub more: bool,
    /// The client takes no reply, not even a refusal.
    pub oneway: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    GetInfo,
    GetInterfaceDescription {
        interface: String,
    },
    Status,
    /// The daemon looks `like` up, and puts its record in the request.
    Run {
        request: Request,
        like: Option<RunName>,
    },
    Get(RunName),
    List {
        limit: Option<usize>,
        before: Option<u64>,
    },
    Cancel(RunName),
    Pin(RunName),
    Unpin(RunName),
    Doctor,
}

impl Method {
    /// The message that calls this method.
    pub fn to_call(&self, more: bool) -> Value {
        let (method, parameters) = match self {
            Self::GetInfo => ("org.varlink.service.GetInfo", json!({})),
            Self::GetInterfaceDescription { interface } => {
                ("org.varlink.service.GetInterfaceDescription", json!({ "interface": interface }))
            }
            Self::Status => ("io.socmem.Status", json!({})),
            Self::Run { request, like } => {
                ("io.socmem.Run", run_parameters(request, like.as_ref()))
            }
            Self::Get(RunName::Latest) => ("io.socmem.Get", json!({})),
            Self::Get(run) => ("io.socmem.Get", naming(run)),
            Self::List { limit, before } => {
                ("io.socmem.List", json!({ "limit": limit, "before": before }))
            }
            Self::Cancel(run) => ("io.socmem.Cancel", naming(run)),
            Self::Pin(run) => ("io.socmem.Pin", naming(run)),
            Self::Unpin(run) => ("io.socmem.Unpin", naming(run)),
            Self::Doctor => ("io.socmem.Doctor", json!({})),
        };
        json!({ "method": method, "parameters": parameters, "more": more })
    }
}

fn run_parameters(request: &Request, like: Option<&RunName>) -> Value {
    let Selection { suites, memory, sizes, device, needs, read_only } = &request.selection;
    json!({
        "suites": suites, "memory": memory, "sizes": sizes, "device": device,
        "time_s": request.time.map(|time| time.as_secs_f64()),
        "like": like.map(RunName::to_string), "label": request.label,
        "needs": Vec::from_iter(needs.iter().map(Need::to_string)), "read_only": read_only,
    })
}

fn naming(run: &RunName) -> Value {
    match run {
        RunName::Id(id) => json!({ "id": id }),
        _ => json!({ "name": run.to_string() }),
    }
}

/// Reads one message, given without its NUL. Whatever the bytes, there is a method or a refusal.
pub fn parse_call(message: &[u8]) -> Call {
    envelope(message).unwrap_or_else(|refusal| Call {
        method: Err(refusal),
        more: false,
        oneway: false,
    })
}

fn envelope(message: &[u8]) -> Result<Call, Refusal> {
    if message.len() > LARGEST_CALL {
        return Err(Refusal::too_large());
    }
    let mut fields = serde_json::from_slice(message).map(Fields).map_err(|error| {
        Refusal::bad_request(format!("the message is not a JSON object in UTF-8: {error}"))
    })?;
    let more = fields.optional("more")?;
    let oneway = fields.optional("oneway")?;
    // Varlink lets a client add fields of its own here, though not among the parameters.
    Ok(Call { method: method(fields), more, oneway })
}

fn method(mut envelope: Fields) -> Result<Method, Refusal> {
    let name: String = envelope.required("method")?;
    if envelope.optional("upgrade")? {
        return Err(Refusal::InvalidParameter { parameter: "upgrade".to_owned() });
    }
    let mut given = Fields(envelope.optional("parameters")?);
    let method = match name.as_str() {
        "org.varlink.service.GetInfo" => Method::GetInfo,
        "org.varlink.service.GetInterfaceDescription" => {
            Method::GetInterfaceDescription { interface: given.required("interface")? }
        }
        "io.socmem.Status" => Method::Status,
        "io.socmem.Run" => {
            Method::Run { request: request(&mut given)?, like: given.run_name("like")? }
        }
        "io.socmem.Get" => Method::Get(given.run()?.unwrap_or(RunName::Latest)),
        "io.socmem.List" => {
            Method::List { limit: given.optional("limit")?, before: given.optional("before")? }
        }
        "io.socmem.Cancel" => Method::Cancel(given.required_run()?),
        "io.socmem.Pin" => Method::Pin(given.required_run()?),
        "io.socmem.Unpin" => Method::Unpin(given.required_run()?),
        "io.socmem.Doctor" => Method::Doctor,
        _ => return Err(unknown(name)),
    };
    match given.0.into_iter().next() {
        Some((parameter, _)) => Err(Refusal::InvalidParameter { parameter }),
        None => Ok(method),
    }
}

fn request(given: &mut Fields) -> Result<Request, Refusal> {
    let duration = |seconds: f64| {
        Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero()).ok_or_else(|| {
            Refusal::bad_request(format!(
                "time_s is {seconds:?}; give the seconds that a run may take"
            ))
        })
    };
    let label: Option<String> = given.optional("label")?;
    label.as_deref().map_or(Ok(()), check_label).map_err(Refusal::bad_request)?;
    let needs: Vec<String> = given.optional("needs")?;
    let needs: Result<_, _> = needs.iter().map(|need| need.parse::<Need>()).collect();
    let selection = Selection {
        suites: given.optional("suites")?,
        memory: given.optional("memory")?,
        sizes: given.optional("sizes")?,
        device: given.optional("device")?,
        needs: needs.map_err(Refusal::bad_request)?,
        read_only: given.optional("read_only")?,
    };
    let time = given.optional::<Option<f64>>("time_s")?.map(duration).transpose()?;
    Ok(Request { selection, time, like: None, label })
}

fn unknown(method: String) -> Refusal {
    match method.rsplit_once('.') {
        Some((interface, _)) if INTERFACES.iter().all(|&(name, _)| name != interface) => {
            Refusal::InterfaceNotFound { interface: interface.to_owned() }
        }
        _ => Refusal::MethodNotFound { method },
    }
}

/// Fields are taken out one by one, so that a refusal can name the one at fault.
struct Fields(Map<String, Value>);

impl Fields {
    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Refusal> {
        serde_json::from_value(self.0.remove(name).unwrap_or_default())
            .map_err(|_| Refusal::InvalidParameter { parameter: name.to_owned() })
    }

    /// To Varlink, null is the same as absent.
    fn optional<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T, Refusal> {
        self.required::<Option<T>>(name).map(Option::unwrap_or_default)
    }

    /// An id may come as a number or as text.
    fn run_name(&mut self, name: &str) -> Result<Option<RunName>, Refusal> {
        if self.0.get(name).is_some_and(Value::is_number) {
            return Ok(self.optional::<Option<u64>>(name)?.map(RunName::Id));
        }
        let text: Option<String> = self.optional(name)?;
        text.map(|text| text.parse().map_err(Refusal::bad_request)).transpose()
    }

    /// The run that `id` or `name` gives.
    fn run(&mut self) -> Result<Option<RunName>, Refusal> {
        match (self.optional::<Option<u64>>("id")?, self.run_name("name")?) {
            (Some(_), Some(_)) => {
                Err(Refusal::bad_request("give a run's id or its name, not both"))
            }
            (id, name) => Ok(id.map(RunName::Id).or(name)),
        }
    }

    fn required_run(&mut self) -> Result<RunName, Refusal> {
        self.run()?.ok_or_else(|| Refusal::InvalidParameter { parameter: "id".to_owned() })
    }
}
