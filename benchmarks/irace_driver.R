# Runs irace for irace_driver.py, which evaluates its experiments. The two exchange lines on stdin and stdout.
# Arguments: the parameter table, the instance count, the seed, the budget, and the capping bound (0 for no capping).
suppressMessages(library(irace))
arguments <- commandArgs(trailingOnly = TRUE)
parameters <- readParameters(text = gsub(";", "\n", arguments[1]))
max_bound <- as.numeric(arguments[5])
replies <- file("stdin", "r")

send_request <- function(label, bound, configuration) {
  cat("request", label, bound, unlist(configuration[parameters$names]), "\n")
  flush(stdout())
}

evaluate_experiment <- function(experiment, scenario) {
  send_request(experiment$instance, if (max_bound > 0) experiment$bound else Inf, experiment$configuration)
  reply <- scan(text = readLines(replies, 1), quiet = TRUE)
  list(cost = reply[1], time = reply[2])
}

scenario <- list(
  parameters = parameters, targetRunner = evaluate_experiment, instances = seq_len(as.integer(arguments[2])) - 1,
  seed = as.integer(arguments[3]), maxTime = as.numeric(arguments[4]), capping = max_bound > 0,
  deterministic = TRUE, testType = "t-test", quiet = TRUE, logFile = ""
)
if (max_bound > 0) scenario <- c(scenario, list(boundMax = max_bound, boundDigits = 4))
send_request("winner", Inf, irace(scenario)[1, ])
