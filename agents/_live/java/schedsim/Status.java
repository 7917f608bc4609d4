package schedsim;

import org.apache.spark.scheduler.SparkListenerEvent;

/** Goes into the event log, where `sched-sim validate` looks for the scheduler that ran. */
public final class Status implements SparkListenerEvent {
  public String scheduler;
  public boolean watching;
  public String fault;

  static Status of(String scheduler, boolean watching, String fault) {
    Status status = new Status();
    status.scheduler = scheduler;
    status.watching = watching;
    status.fault = fault;
    return status;
  }
}
