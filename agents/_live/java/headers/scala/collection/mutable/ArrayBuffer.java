package scala.collection.mutable;

import scala.Function1;

/**
 * What the plug-in uses of Scala's class, which javac refuses to subclass in full. This file is
 * only compiled against, and the real class takes its place in Spark.
 */
public class ArrayBuffer<A> {
  public native int length();

  public native A apply(int index);

  public native <U> void foreach(Function1<A, U> action);
}
