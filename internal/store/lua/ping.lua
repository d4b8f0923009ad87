saveHeartbeat()
return {digits(replicas)}
