mod legality;
mod timing;
