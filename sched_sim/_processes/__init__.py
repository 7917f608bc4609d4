"""The built-in SimPy processes: arrivals, changes of capacity, failures and autoscaling."""
