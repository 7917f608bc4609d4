"""What a workload is made of: jobs, stages, duration models and arrivals."""
