//! A Bullwhip player made from the .proto files alone. It orders the mean of its recent incoming.

use prost::Message;
use std::pin::Pin;
use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

mod seat {
    tonic::include_proto!("cogpit.v1");
}
mod bullwhip {
    tonic::include_proto!("cogpit.bullwhip.v1");
}
use seat::{answer, player_message, player_server, referee_message};

fn decide(view: &bullwhip::View) -> bullwhip::Action {
    let recent = &view.history[view.history.len().saturating_sub(3)..];
    let total: i32 = recent.iter().map(|week| week.incoming).sum();
    let order = total / recent.len().max(1) as i32;
    bullwhip::Action {
        order: Some(order.min(500)),
        ..Default::default()
    }
}

fn reply(message: seat::RefereeMessage) -> Option<player_message::Body> {
    match message.body? {
        referee_message::Body::Start(start) => Some(player_message::Body::Ready(seat::Ready {
            protocol_version: 1,
            label: "rust".into(),
            refusal: if start.game == "bullwhip" {
                ""
            } else {
                "it plays only bullwhip"
            }
            .into(),
            ..Default::default()
        })),
        referee_message::Body::Ask(ask) => {
            let view = bullwhip::View::decode(ask.view?.value.as_slice()).ok()?;
            let action = prost_types::Any {
                type_url: "type.googleapis.com/cogpit.bullwhip.v1.Action".into(),
                value: decide(&view).encode_to_vec(),
            };
            let body = Some(answer::Body::Action(action));
            Some(player_message::Body::Answer(seat::Answer {
                id: ask.id,
                body,
                ..Default::default()
            }))
        }
        referee_message::Body::End(end) if end.exit => std::process::exit(0),
        referee_message::Body::End(_) => None,
    }
}

struct Player;

#[tonic::async_trait]
impl player_server::Player for Player {
    type PlayStream = Pin<Box<dyn Stream<Item = Result<seat::PlayerMessage, Status>> + Send>>;

    async fn play(
        &self,
        request: Request<Streaming<seat::RefereeMessage>>,
    ) -> Result<Response<Self::PlayStream>, Status> {
        let replies = request.into_inner().map_while(Result::ok).filter_map(reply);
        let messages = replies.map(|body| Ok(seat::PlayerMessage { body: Some(body) }));
        Ok(Response::new(Box::pin(messages)))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let host = std::env::var("PLAYER_HOST").unwrap_or("0.0.0.0".into());
    let port = std::env::var("PLAYER_PORT").unwrap_or("50051".into());
    let service = player_server::PlayerServer::new(Player);
    tonic::transport::Server::builder()
        .serve(format!("{host}:{port}").parse()?, service)
        .await?;
    Ok(())
}
