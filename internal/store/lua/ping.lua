-- Makes the smallest write.
saveHeartbeat()
return {digits(replicas)}
