mod links;
mod plans;
mod processes;
