# Choose several as callbacks=[early_stopping,best_checkpoint].
{}
