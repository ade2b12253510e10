// The C# counterpart of driver.c. Its arguments are the names of the agents' classes.
using System;
using System.Globalization;
using System.Linq;

static class Driver {
    static readonly string[] tokens = Console.In.ReadToEnd().Split((char[])null, StringSplitOptions.RemoveEmptyEntries);
    static int tokenIndex;

    static double ReadNumber() => double.Parse(tokens[tokenIndex++], CultureInfo.InvariantCulture);

    static void RunProblem(Type type) {
        int[] values = Enumerable.Range(0, 8).Select(_ => (int)ReadNumber()).ToArray();
        int width = values[0], height = values[1];
        double minCost = ReadNumber();
        double[] costs = Enumerable.Range(0, width * height).Select(_ => ReadNumber()).ToArray();
        Func<int, int, double> readCost = (x, y) => costs[y * width + x];
        Func<int, int, bool> isFree = (x, y) => readCost(x, y) > 0;
        object agent = type.GetConstructors()[0].GetParameters().Length == 4
            ? Activator.CreateInstance(type, width, height, readCost, minCost)
            : Activator.CreateInstance(type, width, height, isFree);
        Func<string, object> getProperty = name => type.GetProperty(name).GetValue(agent);
        object[] arguments = { values[2], values[3], values[4], values[5], (ulong)values[6] };
        type.GetMethod("Start").Invoke(agent, arguments);
        for (int i = 0; i < values[7] && (bool)type.GetMethod("Step").Invoke(agent, null); i++) {
            Console.Write("{0} {1} ", getProperty("X"), getProperty("Y"));
        }
        Console.WriteLine(((double)getProperty("Cost")).ToString("G17", CultureInfo.InvariantCulture));
    }

    static void Main(string[] classNames) {
        foreach (string name in classNames) {
            for (int count = (int)ReadNumber(); count > 0; count--) RunProblem(Type.GetType(name));
        }
    }
}
